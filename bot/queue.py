"""How a stored run reaches the turn function."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from bot.tasks import Tasks
from storage.runs import Enqueue


class Queue(Protocol):
    def entry(self, run: str, thread: str) -> Enqueue:
        """What puts a run on the queue, inside the transaction that makes it runnable."""

    def wake(self, run: str) -> None:
        """Called after that transaction has committed."""


class DirectQueue:
    """No queue at all: the turn starts in this process. For the terminal, which asks one thing at a time."""

    def __init__(self, take: Callable[[str], Awaitable[None]], tasks: Tasks) -> None:
        self._take, self._tasks = take, tasks
        self._entered: set[str] = set()

    def entry(self, run: str, thread: str) -> Enqueue:
        return lambda _: self._entered.add(run)

    def wake(self, run: str) -> None:
        if run in self._entered:
            self._entered.remove(run)
            self._tasks.start(self._run(run))

    async def _run(self, run: str) -> None:
        await self._take(run)
