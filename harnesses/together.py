"""Await several things side by side."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from harnesses.run import Waiting

T = TypeVar("T")


async def together(jobs: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
    """All results, in order. No job outlives this call.

    A job that must wait for a person lets the others finish first. Any other exception, or cancelling
    this call, cancels them.
    """
    if len(jobs) == 1:
        return [await jobs[0]]
    tasks = [asyncio.create_task(job) for job in jobs]
    pending = set(tasks)
    try:
        while pending:
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_EXCEPTION)
            for task in done:
                if not isinstance(task.exception(), Waiting):
                    task.result()
    finally:
        if running := [task for task in tasks if task.cancel()]:
            await asyncio.gather(*running, return_exceptions=True)
    return [task.result() for task in tasks]
