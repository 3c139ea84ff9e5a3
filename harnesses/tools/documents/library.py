"""A folder of documents, with an index that follows it."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from harnesses.errors import HarnessError, ToolError
from harnesses.events import Usage
from harnesses.tools.documents import folder, indexing
from harnesses.tools.documents.index import VERSION, Hit, View

if TYPE_CHECKING:
    from harnesses.tools.documents.vectors import Vectors

SMALL = 300
"""A folder with no more entries than this is listed before every search. A larger one is watched."""
LISTINGS = 10
"""A second, at most. Searches that come faster share them, since a listing costs more than a search."""
WATCH_SHARE = 0.01
"""Of one core."""
PATIENCE = 10
"""Seconds that a search waits for changes to be indexed, if it has an older index to use."""
QUICK = 2000
"""Searching this many passages takes less time than handing the work to a thread."""

Pay = Callable[[str, Usage], None]
"""Is told what was spent, and on which model."""


async def search_view(view: View, question: str, limit: int, floor: float) -> list[Hit]:
    if view.size <= QUICK:
        return view.search(question, limit, floor)
    return await asyncio.to_thread(view.search, question, limit, floor)


class Library:
    """Processes may share a cache: one at a time writes, and the others then find the work done."""

    def __init__(self, name: str, root: Path, cache: Path, progress: Callable[[str], None]) -> None:
        self.name, self.root = name, root
        self.cache = cache / "documents" / f"{hashlib.sha256(bytes(root)).hexdigest()[:20]}-{VERSION}"
        self.vectors: Vectors | None = None
        self._progress, self._all_caches = progress, str(cache)
        self._indexed: dict[str, folder.Found] = {}
        self._view: View | None = None
        self._listing = folder.Listing({}, [], 0)
        self._listing_seconds = self._listing_due = 0.0
        self._refreshing: asyncio.Task[View] | None = None
        self._watching: asyncio.Task[None] | None = None

    def tell(self, news: str) -> None:
        self._progress(f"{self.name}: {news}")

    @property
    def complaints(self) -> list[str]:
        closed = [f"{name} was not read: it cannot be listed." for name in self._listing.closed]
        return closed + [entry.complaint for entry in (self._view.problems if self._view else [])]

    def complaints_near(self, question: str) -> list[str]:
        """Those about a file whose name shares a word with the question."""
        return [entry.complaint for entry in self._view.problems_near(question)] if self._view else []

    async def refresh(self) -> View:
        """Index whatever has changed. Callers share the work, and it goes on if they are cancelled."""
        if not self._refreshing or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        return await asyncio.shield(self._refreshing)

    async def view(self) -> View:
        now = time.monotonic()
        if self._view and (self._watching or now < self._listing_due):
            return self._view
        self._listing_due = max(self._listing_due, now - 1) + 1 / LISTINGS  # a quiet second is saved up
        return await self._soon()

    async def search(
        self, question: str, limit: int, floor: float = 0, pay: Pay = lambda model, usage: None
    ) -> list[Hit]:
        """Never gives a passage of a file that has since changed or gone."""
        hits = await self._rank(view := await self.view(), question, limit, floor, pay)
        if not all(self._current(view, hit) for hit in hits):
            hits = await self._rank(view := await self._soon(), question, limit, floor, pay)
            hits = [hit for hit in hits if self._current(view, hit)]
        return hits

    async def _rank(self, view: View, question: str, limit: int, floor: float, pay: Pay) -> list[Hit]:
        if self.vectors:
            return await self.vectors.search(view, question, limit, floor, pay)
        return await search_view(view, question, limit, floor)

    def _current(self, view: View, hit: Hit) -> bool:
        if not (file := self._listing.files.get(name := hit.passage.title)):
            return False
        return view.entries[name].stamp == (folder.stamp(file.path) if self._watching else file.stamp)

    async def _soon(self) -> View:
        if not self._view:
            return await self.refresh()
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                await self.refresh()
        return self._view

    async def _refresh(self) -> View:
        try:
            self._listing, self._listing_seconds = await asyncio.to_thread(self._list)
        except OSError as error:
            self._view = None
            raise ToolError(f"The documents of {self.name} cannot be read: {error.strerror}.") from error
        if not (view := self._view) or self._listing.files != self._indexed:
            try:
                view = await self._update()
            except (OSError, ValueError) as error:
                self._view = None
                self.tell(f"cannot keep an index in {self.cache}: {error}")
                raise ToolError(f"The index of {self.name} cannot be written; see the log.") from error
        if self.vectors:
            self.vectors.follow(view)
        if self._listing.looked_at > SMALL and not self._watching:
            self._watching = asyncio.create_task(self._watch())
        return view

    def _list(self) -> tuple[folder.Listing, float]:
        started = time.thread_time()
        return folder.scan(str(self.root), self._all_caches), time.thread_time() - started

    async def _update(self) -> View:
        async with indexing.locked(self.cache) as cache:
            known = set(cache.view.problems)
            self._view = view = await cache.update(self._listing.files, self.tell)
        self._indexed = self._listing.files
        for entry in view.problems:
            if entry not in known:
                self.tell(entry.complaint)
        return view

    async def _watch(self) -> None:
        """After a failure it ends, so that the next search tries again and reports the cause."""
        try:
            with suppress(HarnessError):
                while True:
                    await asyncio.sleep(max(1, self._listing_seconds / WATCH_SHARE))
                    await self.refresh()
        finally:
            self._watching = None

    async def close(self) -> None:
        for task in (self._watching, self._refreshing):
            if task and task.cancel():
                await asyncio.wait([task])
        if self.vectors:
            await self.vectors.close()
