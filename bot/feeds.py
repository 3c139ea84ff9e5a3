"""Follow a run as it happens: from memory when this process runs it, else from its stored log."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakValueDictionary

from harnesses.events import Entry, Key, Partial, load_entry
from harnesses.report import Report
from storage.store import Store

POLL_SECONDS = 0.5


class Feed:
    def __init__(self, store: Store, run: str, team: str) -> None:
        self.report = Report(run, team)
        self.events: list[Entry | Partial] = []
        """Only ever grows, so each reader can keep its own place in it."""
        self.local = False
        """This process is running it, and pushes every event."""
        self.merged = False
        """It became a correction to another run, and has no log of its own."""
        self.unfolded: bool | None = None
        """Whether someone has opened or folded its card since the delivery was read."""
        self._store = store
        self._ended = asyncio.Event()
        self._text: list[str] = []
        self._keys: set[Key] = set()
        self._read = 0
        self._waiters: list[asyncio.Future[None]] = []

    @property
    def text(self) -> str:
        """The answer so far."""
        return "".join(self._text)

    @property
    def settled(self) -> bool:
        """Nothing more will happen until a person acts."""
        return self.merged or self.report.status != "running"

    def push(self, event: Entry | Partial) -> None:
        if isinstance(event, Partial):
            if event.reset:
                self._text.clear()
            self._text.append(event.text)
        elif event.key in self._keys:
            return
        else:
            self._keys.add(event.key)
            self.report.apply(event)
            if self.report.over:
                self._ended.set()
        self.events.append(event)
        if self._waiters:
            self.wake()

    def resume(self, log: Iterable[Entry]) -> None:
        """A new attempt starts in this process."""
        for entry in log:
            self.push(entry)
        if self.text:
            self.push(Partial("", reset=True))
        self.local, self.report.status = True, "running"

    def wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def wait(self, seen: int) -> None:
        """Until there are more than `seen` events, or a short while has passed."""
        if len(self.events) > seen or self.settled:
            return
        loop = asyncio.get_running_loop()
        self._waiters.append(waiter := loop.create_future())
        timer = loop.call_later(POLL_SECONDS, self.wake)
        try:
            await waiter
        finally:
            timer.cancel()
        if len(self.events) == seen:
            await self.refresh()

    async def rest(self, seconds: float) -> None:
        """Let events gather for a while, but never hold back the end."""
        if not self.settled:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._ended.wait()

    async def refresh(self) -> None:
        if self.local:
            return
        run = await self._store.runs.get(self.report.run)
        stored = await self._store.log.read(self.report.run, start := self._read)
        if self.local:
            return
        self._read = start + len(stored)
        for data in stored:
            self.push(load_entry(data))
        self.merged = run is None or bool(run.merged_into)
        if run and run.status == "running" and self.report.status == "waiting":
            self.report.status = "running"  # claimed again, with nothing logged yet


class Feeds:
    """One feed for each run, for as long as anyone holds it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._feeds: WeakValueDictionary[str, Feed] = WeakValueDictionary()

    def get(self, run: str, team: str) -> Feed:
        if (feed := self._feeds.get(run)) is None:
            feed = self._feeds[run] = Feed(self._store, run, team)
        return feed

    def peek(self, run: str) -> Feed | None:
        return self._feeds.get(run)

    async def read(self, run: str, team: str) -> Feed:
        """As `get`, but up to date with the stored log."""
        await (feed := self.get(run, team)).refresh()
        return feed
