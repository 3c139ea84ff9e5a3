"""The last step before a queued turn starts. It keeps a turn that crashes the process from taking others along."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

from bot.app import App
from harnesses.ids import new_id
from storage.errors import StorageUnavailable


class Gate:
    def __init__(self, app: App) -> None:
        self.closed = False
        """We are draining: what has not begun is left whole for the next worker."""
        self._app = app
        self._fresh = self._soon_fresh = new_id()
        """A run with a later id than the first cannot have been cut off twice, so it is not looked up."""
        self._few, self._alone = asyncio.Semaphore(8), asyncio.Semaphore(1)

    def age(self) -> None:
        """Called with each heartbeat."""
        self._fresh, self._soon_fresh = self._soon_fresh, new_id()

    async def take(self, id: str) -> None:
        async with await self._company(id):
            if self.closed:
                await asyncio.Event().wait()
            await self._app.turns.take(id)

    async def _company(self, id: str) -> AbstractAsyncContextManager[None]:
        """Turns that were cut off twice run a few at a time, and after that one at a time."""
        while id < self._fresh:
            try:
                run = await self._app.store.runs.get(id)
            except StorageUnavailable:
                await asyncio.sleep(1)
                continue
            if run and run.crashes >= 2:
                return self._few if run.crashes == 2 else self._alone
            break
        return nullcontext()
