"""When turns must wait for a place, channels and people get one by rotation, not by order of arrival."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.queue import Share


class Rota:
    def __init__(self, places: int) -> None:
        self.places = self._free = places
        self._waiting: dict[asyncio.Future[None], Share] = {}
        self._served: dict[str, int] = {}
        """When each channel and person last got a place."""
        self._clock = itertools.count(1)

    @asynccontextmanager
    async def place(self, share: Share) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting[turn] = share
        self._admit()
        try:
            await turn
            yield
        finally:
            if self._waiting.pop(turn, None) is None:
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        if self._free == self.places and not self._waiting:
            self._served.clear()
        if self._free and self._waiting:
            turn = min(self._waiting, key=self._last_served)
            self._served.update(dict.fromkeys(self._waiting.pop(turn), next(self._clock)))
            self._free -= 1
            if not turn.cancelled():
                turn.set_result(None)

    def _last_served(self, turn: asyncio.Future[None]) -> list[int]:
        return sorted((self._served.get(name, 0) for name in self._waiting[turn]), reverse=True)
