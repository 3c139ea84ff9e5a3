"""Find what people wrote while we could not hear it, or could not store it. Intake drops every second copy."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import structlog

from adapters.base import Adapter, PlatformError, Unavailable
from adapters.inbound import Message, Place

if TYPE_CHECKING:
    from bot.app import App

log = structlog.get_logger()

OVERLAP_SECONDS = 180
"""A socket can be dead for this long before anyone notices."""
CHANNELS = 500
THREADS = 200
THREAD_DAYS = 7
HELD_MESSAGES = 10_000


class CatchUp:
    def __init__(self, app: "App", adapter: Adapter, handle: Callable[[Message], Awaitable[None]]) -> None:
        self.heard = 0.0
        """Every message from before this moment was handled."""
        self._app, self._adapter, self._handle = app, adapter, handle
        self._behind = True
        self._asked = False
        self._places: list[tuple[Place, float]] = []
        """Where to look, and from when; the most urgent last."""
        self._held: dict[str, Message] = {}

    def reconnected(self) -> None:
        self._behind = self._asked = True

    def hold(self, message: Message) -> None:
        """Keep a message that could not be stored, since not every platform sends one again."""
        if len(self._held) < HELD_MESSAGES:
            self._held[message.id] = message
        else:
            self.reconnected()

    def advance(self) -> float:
        """Called while events arrive. Gives `heard`."""
        if not self._behind and not self._held:
            self.heard = time.time()
        return self.heard

    async def run(self) -> None:
        """Do what is owed. After an outage it raises, and the next call goes on from the same place."""
        while self._held:
            await self._handle(message := next(iter(self._held.values())))
            self._held.pop(message.id, None)
        if self._asked:
            self._places, self._asked = await self._plan(), False
            self._behind = bool(self._places)
        while self._places and not self._asked:
            await self._read(*self._places[-1])
            self._places.pop()
            self._behind = self._asked or bool(self._places)

    async def _plan(self) -> list[tuple[Place, float]]:
        store, name, now = self._app.store, self._adapter.name, time.time()
        hours = self._app.settings.retention.catch_up_hours
        if not self.heard or not hours:
            return []
        since = max(self.heard - OVERLAP_SECONDS, now - hours * 3600)
        channels = await store.threads.channels(name, CHANNELS)
        threads = await store.threads.active_since(name, now - THREAD_DAYS * 86400, THREADS)
        places = [(replace(Place(**row.place), thread="", message=""), since) for row in channels]
        places += [(Place(**row.place), max(since, row.following)) for row in threads if row.place["thread"]]
        return places[::-1]

    async def _read(self, place: Place, since: float) -> None:
        try:
            messages = await self._adapter.missed(place, since)
        except Unavailable:
            raise
        except PlatformError as error:
            log.warning("cannot catch up", channel=place.channel_id, cause=str(error))
            return
        for message in messages:
            await self._handle(message)
