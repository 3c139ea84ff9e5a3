"""Background tasks that are never lost track of, and whose failures are never silent."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog

from adapters.base import Unavailable
from storage.errors import StorageUnavailable

log = structlog.get_logger()


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, job: Coroutine[Any, Any, Any], *, awaited: bool = False) -> asyncio.Task[Any]:
        """With `awaited`, the caller deals with a failure; else it is logged."""
        task = asyncio.create_task(job)
        self._running.add(task)
        task.add_done_callback(self._running.discard if awaited else self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and task.exception():
            log.error("background task failed", exc_info=task.exception())

    async def wait(self, seconds: float | None = None) -> bool:
        """Until none is left, including those that start meanwhile. False if the time ran out first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._running:
                    await asyncio.wait(self._running)
        return not self._running

    async def cancel(self) -> None:
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running)


async def every(seconds: float, job: Callable[[], Awaitable[object]]) -> None:
    """Do a job now and then again and again. A failure costs only that round."""
    outage = False
    while True:
        try:
            await job()
            outage = False
        except (StorageUnavailable, Unavailable) as error:
            if not outage:
                log.warning("round skipped", job=getattr(job, "__qualname__", ""), cause=str(error))
            outage = True
        except Exception:
            log.exception("round failed", job=getattr(job, "__qualname__", ""))
        await asyncio.sleep(seconds)
