"""Whether there is room for one more question: the asker's hourly limit, and the length of the queue."""

import asyncio
import time
from collections import deque

from bot import words
from bot.errors import Refusal
from bot.settings import Limits
from storage.runs import Runs

HOUR = 3600
REREAD_SECONDS = 60
"""What a person asked through other processes counts after this long at most."""


class Admission:
    def __init__(self, runs: Runs, limits: Limits) -> None:
        self._runs, self._limits = runs, limits
        self._asked: dict[str, deque[float]] = {}
        self._read = self._counted = float("-inf")
        self._open = 0
        """Unfinished turns: never fewer than this process knows of, and counted anew each second."""
        self._reading = asyncio.Lock()

    async def admit(self, person: str, channel: str, now: float, per_hour: int = 0) -> None:
        """Count a question, or raise Refusal."""
        async with self._reading:
            asked = await self._asked_by(person, now)
            await self._check_queue(person, channel)
        limit = per_hour or self._limits.turns_per_person_hour
        if len(asked) >= limit:
            wait = words.span(asked[-limit] + HOUR - now)
            raise Refusal(
                f"You have reached the limit of {words.plural(limit, 'question')} an hour. Try again in {wait}.",
                "rate",
            )
        asked.append(now)
        self._open += 1

    def withdraw(self, person: str, now: float) -> None:
        """The question was not stored after all."""
        if now in (asked := self._asked.get(person, deque())):
            asked.remove(now)

    async def _asked_by(self, person: str, now: float) -> deque[float]:
        if time.monotonic() - self._read > REREAD_SECONDS:
            self._asked, self._read = {}, time.monotonic()
        if person not in self._asked:
            self._asked[person] = deque(await self._runs.times_asked(person, now - HOUR))
        asked = self._asked[person]
        while asked and asked[0] < now - HOUR:
            asked.popleft()
        return asked

    async def _check_queue(self, person: str, channel: str) -> None:
        """No person or channel may fill more than half of the queue."""
        limit = self._limits.queued_turns
        half = (limit + 1) // 2
        if self._open < half and time.monotonic() - self._counted < 1:
            return
        self._open, theirs, there = await self._runs.load(person, channel)
        self._counted = time.monotonic()
        if self._open >= limit:
            raise Refusal("I have too many questions waiting. Please ask again in a few minutes.", "busy")
        if max(theirs, there) >= half:
            raise Refusal(
                "Too many questions from here are waiting. Ask again when some are answered.", "busy"
            )
