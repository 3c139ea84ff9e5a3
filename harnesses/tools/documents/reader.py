"""The parent's side of reading: limits, and finding which file of a batch broke them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from harnesses.children import Children
from harnesses.errors import ToolError
from harnesses.tools.documents import records
from harnesses.tools.documents.folder import Found
from harnesses.tools.documents.reading import Reading

SECONDS = 120
MEMORY_MB = 1500


class Reader:
    """Gives files' records to `keep`. Its child lasts only for one `async with`, since documents seldom change."""

    def __init__(self, spool: Path, keep: Callable[[Iterable[str]], Awaitable[None]]) -> None:
        self._spool, self._keep = spool, keep
        self._children = Children(records.__name__, "reading it", size=1, memory_mb=MEMORY_MB)

    async def __aenter__(self) -> "Reader":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._children.close()
        await asyncio.to_thread(self._spool.unlink, missing_ok=True)

    async def read(self, files: dict[str, Found]) -> None:
        """Raises OSError if the records cannot be written, which is no fault of a file."""
        job = [(name, file.stamp, file.path) for name, file in files.items()]
        try:
            await self._children.call("write_records", job, str(self._spool), timeout=SECONDS)
        except ToolError as error:
            if error.code not in ("timeout", "crash", "memory"):
                raise OSError(str(error)) from error
            await self._children.close()  # one that ran out of memory may have little left
            for name, file in files.items():
                if len(files) > 1:
                    await self.read({name: file})
                else:
                    await self._keep(records.records(name, file.stamp, Reading(str(error).rstrip("."))))
            return
        with self._spool.open(encoding="utf-8") as lines:
            await self._keep(lines)
