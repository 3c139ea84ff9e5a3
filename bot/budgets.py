"""Caps on spend, checked before every model call."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from harnesses.errors import LimitReached
from harnesses.events import Usage
from storage.tables import spend

if TYPE_CHECKING:
    from bot.app import App


@dataclass(frozen=True, slots=True)
class Payer:
    team: str
    channel: str
    person: str


class Budgets:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._day = 0
        self._tokens = 0

    async def reserve(self, payer: Payer, model: str, tokens: int) -> None:
        """Hold `tokens` for a call. Raises LimitReached, saying why and when the cap resets."""
        if self._day != (day := int(time.time() // 86400)):
            total = sa.select(sa.func.sum(spend.c.input + spend.c.output)).where(spend.c.day == day)
            self._day, self._tokens = day, int((await self._app.store.db.fetch(total))[0][0] or 0)
        if self._tokens + tokens > (cap := self._app.settings.limits.tokens_per_day):
            raise LimitReached(
                f"Today's budget of {cap:,} tokens is spent. It resets at 00:00 UTC.", code="budget"
            )
        self._tokens += tokens

    def settle(self, payer: Payer, model: str, tokens: int, used: Usage | None) -> None:
        self._tokens += (used.tokens if used else 0) - tokens
