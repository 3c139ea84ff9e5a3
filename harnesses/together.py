"""Await several things side by side."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from harnesses.run import Waiting

T = TypeVar("T")


async def together(jobs: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
    """All results, in order. A job that must wait for a person lets the others finish first."""
    if len(jobs) == 1:
        return [await jobs[0]]
    results: list[T] = []
    failures: list[BaseException] = []
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, BaseException):
            failures.append(outcome)
        else:
            results.append(outcome)
    if failures:
        raise min(failures, key=lambda failure: isinstance(failure, Waiting))
    return results
