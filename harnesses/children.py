"""Child processes for work that may hang, crash, hold the GIL or eat memory.

A child imports one module and calls its functions by name. It gets none of our environment, and it is
killed when a call is cancelled or late, and when we end.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harnesses.errors import ToolError

_MAIN = Path(__file__).with_name("child_main.py")
_PASSED_ON = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TZ")


class Children:
    """Up to `size` processes serving `module`, started when needed. `what` names the work in errors."""

    def __init__(
        self,
        module: str,
        what: str,
        *,
        size: int = 2,
        memory_mb: int = 0,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._command = [sys.executable, "-P", str(_MAIN), module, str(memory_mb)]
        self._env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | dict(env or {})
        self._what = what
        self._turns = asyncio.Semaphore(size)
        self._idle: list[asyncio.subprocess.Process] = []
        self._all: set[asyncio.subprocess.Process] = set()

    async def call(self, function: str, *arguments: Any, timeout: float) -> Any:
        """The function's result. A ValueError that it raises, a crash or a time-out becomes a ToolError."""
        async with self._turns:
            child = await self._take()
            try:
                async with asyncio.timeout(timeout):
                    outcome, value = await _exchange(child, (function, arguments))
            except BaseException as error:
                await self._end(child)
                if isinstance(error, TimeoutError):
                    raise ToolError(f"{self._what} took over {timeout:g} s.", code="timeout") from error
                if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
                    raise ToolError(f"{self._what} crashed or ran out of memory.", code="crash") from error
                raise
            self._idle.append(child)
        if outcome == "refused":
            raise ToolError(value)
        if outcome == "memory":
            raise ToolError(f"{self._what} ran out of memory.", code="memory")
        if outcome == "bug":
            raise RuntimeError(f"{self._what} failed in its child process:\n{value}")
        return value

    async def _take(self) -> asyncio.subprocess.Process:
        while self._idle:
            child = self._idle.pop()
            if child.returncode is None:
                return child
            self._all.discard(child)
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            *self._command, stdin=pipe, stdout=pipe, env=self._env, limit=1 << 22, start_new_session=True
        )
        self._all.add(child)
        return child

    async def _end(self, child: asyncio.subprocess.Process) -> None:
        self._all.discard(child)
        if child.returncode is None:
            child.kill()
        await child.wait()

    async def close(self) -> None:
        self._idle.clear()
        for child in list(self._all):
            await self._end(child)


async def _exchange(child: asyncio.subprocess.Process, request: object) -> Any:
    assert child.stdin and child.stdout
    data = pickle.dumps(request, pickle.HIGHEST_PROTOCOL)
    child.stdin.write(len(data).to_bytes(8) + data)
    await child.stdin.drain()
    size = int.from_bytes(await child.stdout.readexactly(8))
    return pickle.loads(await child.stdout.readexactly(size))
