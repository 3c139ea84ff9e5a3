"""Accept a question: check the limits, then store and queue it in one transaction."""

import time
from collections import deque
from typing import TYPE_CHECKING

from bot import words
from bot.ask import Ask
from bot.delivery.rows import delivery_row
from bot.errors import Refusal
from bot.teams import Version
from harnesses.ids import new_id
from storage.runs import NewRun

if TYPE_CHECKING:
    from bot.app import App

MAX_QUESTION = 100_000
HOUR = 3600


class Intake:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._asked: dict[str, deque[float]] = {}

    async def accept(
        self, key: str, question: str, ask: Ask, version: Version | None, *, id: str = ""
    ) -> str | None:
        """The new run's id, or None if `key` was accepted before. With no `version`, it is a queued command.

        Raises Refusal. Once this returns, the question survives a crash and the platform may be acknowledged.
        """
        app, place, id, now = self._app, ask.place, id or new_id(), time.time()
        if len(question) > MAX_QUESTION:
            raise Refusal(
                f"A question may have {MAX_QUESTION:,} characters. Attach the rest as a file.", "too_large"
            )
        try:
            asked = await self._take_turn(ask.person.id, now)
        except Refusal:
            if await app.store.runs.by_key(key):
                return None
            raise
        team = version.team.name if version else ""
        run = {
            "id": id,
            "key": key,
            "origin": place.platform if version else "command",
            "thread": place.thread_id,
            "channel": place.channel_id,
            "person": ask.person.id,
            "team": team,
            "team_version": version.number if version else 0,
            "question": question,
            "request": ask,
            "status": "running",
            "created": now,
        }
        thread = {
            "id": place.thread_id,
            "platform": place.platform,
            "channel": place.channel_id,
            "place": place,
        }
        thread |= {"team": team, "starter": ask.person.id, "active": now}
        delivery = delivery_row(id, "run", place, run=id) if version and ask.chat else None
        accepted = False
        try:
            accepted = await app.store.runs.accept(
                NewRun(run, thread, delivery, app.queue.entry(id, place.thread_id))
            )
        finally:
            if not accepted:
                asked.remove(now)
        if not accepted:
            return None
        app.queue.wake(id)
        app.deliver(delivery)
        return id

    async def _take_turn(self, person: str, now: float) -> deque[float]:
        if person not in self._asked:
            stored = await self._app.store.runs.times_asked(person, now - HOUR)
            self._asked.setdefault(person, deque(stored))
        asked, limit = self._asked[person], self._app.settings.limits.turns_per_person_hour
        while asked and asked[0] < now - HOUR:
            asked.popleft()
        if len(asked) >= limit:
            wait = words.span(asked[0] + HOUR - now)
            raise Refusal(
                f"You have reached the limit of {limit} questions an hour. Try again in {wait}.", "rate"
            )
        asked.append(now)
        return asked
