"""Bring an index in line with its folder, doing only the changed work."""

import asyncio
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from harnesses.tools.documents.folder import Found
from harnesses.tools.documents.index import Entry, Index, View
from harnesses.tools.documents.reader import Reader
from harnesses.tools.documents.reading import Reading

BATCH_FILES = 100
BATCH_BYTES = 1_000_000
REPORT_SECONDS = 3
COMMIT_SECONDS = 20
"""An interrupted build loses this much work at most."""

T = TypeVar("T")


class Pace:
    """True at most once in so many seconds, and not before the first have passed."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last = seconds, time.monotonic()

    def due(self) -> bool:
        if due := time.monotonic() - self._last >= self._seconds:
            self._last = time.monotonic()
        return due


async def to_the_end(work: Callable[[], T]) -> T:
    """Run in a thread, and outlast a cancellation, so that no lock is let go while its work runs on."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


def open_index(folder: Path) -> tuple[Index, View]:
    """Call it under the cache's lock. A cache that is damaged is started again."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return (index := Index(folder)), index.view()
    except ValueError:
        shutil.rmtree(folder)
        folder.mkdir()
        return (index := Index(folder)), index.view()


def changes(files: dict[str, Found], entries: dict[str, Entry]) -> tuple[list[str], list[str]]:
    """The names to read, and those to forget."""
    fresh = [name for name, file in files.items() if name not in entries or entries[name].stamp != file.stamp]
    return sorted(fresh), [name for name in entries if name not in files]


async def update(index: Index, view: View, files: dict[str, Found], tell: Callable[[str], None]) -> View:
    """Call it under the cache's lock."""
    fresh, gone = await asyncio.to_thread(changes, files, view.entries)
    if not fresh and not gone:
        return view
    writer, report, commit, done = index.writer(), Pace(REPORT_SECONDS), Pace(COMMIT_SECONDS), 0

    def write(names: list[str], readings: list[Reading]) -> None:
        writer.remove(name for name in names if name in view.entries)
        for name, reading in zip(names, readings, strict=True):
            writer.add(name, files[name].stamp, reading)
        if commit.due():
            writer.commit()

    try:
        await to_the_end(lambda: writer.remove(gone))
        async with Reader() as reader:
            for names in _batches(fresh, files):
                readings = await reader.read([(name, files[name].path) for name in names])
                await to_the_end(partial(write, names, readings))
                done += len(names)
                if report.due():
                    tell(f"read {done:,} of {len(fresh):,} documents")
        await to_the_end(writer.commit)
    finally:
        await to_the_end(writer.close)
    return await asyncio.to_thread(index.view)


def _batches(names: list[str], files: dict[str, Found]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for name in names:
        if batch and (len(batch) == BATCH_FILES or size + files[name].size > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += files[name].size
    if batch:
        yield batch
