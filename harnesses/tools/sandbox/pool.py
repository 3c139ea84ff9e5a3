"""An installation's live sandboxes: one for each thread at work, and a spare with the libraries loaded."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from harnesses.conversation import Conversation
from harnesses.errors import HarnessError
from harnesses.tools.base import Context, Host
from harnesses.tools.sandbox import bubblewrap
from harnesses.tools.sandbox.box import Box, Done, font_cache
from harnesses.tools.sandbox.inside.wire import MAX_SAVED, MB
from harnesses.tools.sandbox.workspace import Workspace

log = logging.getLogger(__name__)

DISK_MB = MAX_SAVED // MB
CALLS_AT_ONCE = 4
KEPT = 8
IDLE_SECONDS = 300

_pools: WeakValueDictionary[Path, "Pool"] = WeakValueDictionary()


def has_charts() -> bool:
    return bool(find_spec("pandas") and find_spec("matplotlib"))


class Pool:
    @classmethod
    def of(cls, host: Host) -> "Pool":
        """The one that all of an installation's resources share."""
        return _pools.setdefault(host.cache, cls(host))

    def __init__(self, host: Host) -> None:
        self.host = host
        self._probed = False
        self._idle: dict[str, tuple[Workspace, asyncio.TimerHandle]] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._calls = asyncio.Semaphore(CALLS_AT_ONCE)
        self._priming = asyncio.Lock()
        self._spare: asyncio.Task[Box | None] | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def probe(self) -> None:
        """Raises Unavailable. A failure is tried again each time, so that a cure needs no restart."""
        if not self._probed:
            await (await Box.open(self.host, DISK_MB)).close()
            self._probed = True

    def turn_in(self, conversation: Conversation) -> asyncio.Lock:
        """Held by whoever works in the thread's workspace."""
        return self._locks.setdefault(conversation.key("thread"), asyncio.Lock())

    def warm(self) -> None:
        """Load the libraries in a spare sandbox while the model is still writing its code."""
        if not self._spare and has_charts():
            self._spare = asyncio.create_task(self._make_spare())

    @asynccontextmanager
    async def workspace(self, context: Context, *, charts: bool) -> AsyncIterator[Workspace]:
        """The thread's workspace, for one call. An error or a cancellation ends its sandbox."""
        key = context.conversation.key("thread")
        async with self.turn_in(context.conversation), self._calls:
            space = self._take(key)
            try:
                if space and not await space.is_current(context.conversation):
                    await space.box.close()
                    space = None
                if not space:
                    space = Workspace(await self._new_box(charts=charts))
                    await asyncio.to_thread(space.box.move, self.host.private(key) / "sandbox")
                    await space.restore(context.conversation)
                if charts:
                    await self._preload(space.box)
                await space.prepare(context)
                yield space
            except BaseException:
                if space:
                    await space.box.close()
                raise
            self._idle[key] = (space, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._evict, key))
            if len(self._idle) > KEPT:
                self._evict(next(iter(self._idle)))

    def _take(self, key: str) -> Workspace | None:
        if key not in self._idle:
            return None
        space, timer = self._idle.pop(key)
        timer.cancel()
        return space

    def _evict(self, key: str) -> None:
        if space := self._take(key):
            self._later(space.box.close())

    def _later(self, closing: Coroutine[Any, Any, None]) -> None:
        self._closing.add(task := asyncio.create_task(closing))
        task.add_done_callback(self._closing.discard)

    async def _new_box(self, *, charts: bool) -> Box:
        if self._spare and (charts or self._spare.done()):
            spare, self._spare = self._spare, None
            if box := await spare:
                if box.alive:
                    return box
                await box.close()
        return await Box.open(self.host, DISK_MB)

    async def _make_spare(self) -> Box | None:
        box = None
        try:
            await self._preload(box := await Box.open(self.host, DISK_MB))
        except BaseException as error:
            if box:
                await box.close()
            if not isinstance(error, HarnessError):
                raise
            log.warning("no spare sandbox: %s", error)
            return None
        return box

    async def _preload(self, box: Box) -> None:
        if not box.preloaded and has_charts():
            async with self._priming:
                await _prime(font_cache(self.host))
            await box.ask(Done, "preload")
            box.preloaded = True

    async def close(self) -> None:
        for key in list(self._idle):
            self._evict(key)
        if spare := self._spare:
            self._spare = None
            spare.cancel()
            await asyncio.wait([spare])
            if not spare.cancelled() and (box := spare.result()):
                await box.close()
        await asyncio.gather(*self._closing)


async def _prime(fonts: Path) -> None:
    """Draw one chart of our own on the host, which leaves the libraries' bytecode and font list on disk."""
    if await asyncio.to_thread(_font_lists, fonts):
        return
    env = bubblewrap.ENVIRONMENT | {"PYTHONPATH": ":".join(bubblewrap.packages())}
    env |= {"HOME": str(fonts), "MPLCONFIGDIR": str(fonts)}
    script = bubblewrap.INSIDE / "charts.py"
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", script, env=env, cwd=fonts, stderr=asyncio.subprocess.PIPE
    )
    try:
        said = (await process.communicate())[1]
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        log.warning("pandas or matplotlib failed to load: %s", said.decode(errors="replace")[-400:])
    for file in await asyncio.to_thread(_font_lists, fonts):
        file.chmod(0o644)


def _font_lists(fonts: Path) -> list[Path]:
    return list(fonts.glob("fontlist-*.json"))
