"""The harness's Supervisor, over budgets, stored approvals, corrections and the stop flag."""

import asyncio
from typing import TYPE_CHECKING

from bot import approvals
from bot.ask import Ask
from bot.budgets import Payer
from harnesses.events import Tool, Usage
from harnesses.supervisor import Decision
from storage.database import Row

if TYPE_CHECKING:
    from bot.app import App


class StoredSupervisor:
    def __init__(self, app: "App", run: Row, ask: Ask) -> None:
        self.stop = asyncio.Event()
        self._app, self._run, self._ask = app, run, ask
        self._payer = Payer(run.team, run.channel, run.person)
        self._merging = asyncio.Lock()

    async def reserve(self, model: str, tokens: int) -> None:
        await self._app.budgets.reserve(self._payer, model, tokens)

    def settle(self, model: str, tokens: int, used: Usage | None) -> None:
        self._app.budgets.settle(self._payer, model, tokens, used)

    async def approve(self, call: Tool) -> Decision | None:
        return await approvals.decision_on(self._app, self._run, self._ask, call)

    async def corrections(self) -> list[str]:
        if not self._ask.chat:
            return []
        runs, texts = self._app.store.runs, []
        async with self._merging:
            for row in await runs.followers(self._run):
                if row.merged_into or (row.request["steers"] and await runs.merge(row.id, self._run.id)):
                    texts.append(row.question)
        return texts

    async def stopped(self) -> None:
        await self.stop.wait()
