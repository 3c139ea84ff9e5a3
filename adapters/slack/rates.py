"""The one scheduler, which keeps each Web API method within its limit for the whole workspace.

A call is one of three kinds. An answer waits its turn. Progress goes only if there is room to spare right
now. The call that closes a live message was reserved when the message was opened, so it need not wait.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from adapters.recent import Recent

PER_MINUTE = {
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "reactions.remove": 20,
    "chat.appendStream": 100,
    "chat.postEphemeral": 100,
    "conversations.members": 100,
    "files.completeUploadExternal": 100,
    "files.getUploadURLExternal": 100,
    "files.info": 100,
    "users.info": 100,
    "views.open": 100,
    "views.publish": 100,
    "views.update": 100,
    "assistant.threads.setStatus": 300,
    "chat.postMessage": 300,
}
OTHERS_PER_MINUTE = 50
POST_SECONDS = 1
"""Between two posts in one channel."""
KEPT_FOR_ANSWERS = 0.1
"""The share of a limit that neither progress nor reservations may use."""
KEPT_FROM_BULK = 0.4
"""The share that redrawing cards and catching up may not use, so that new turns still find room."""


class Busy(Exception):
    """A call that may be dropped was dropped."""


class Window:
    """At most `limit` calls in any `seconds`.

    A call counts from its start until `seconds` after its reply, so no delay on the way can bring two
    calls closer together at Slack's end.
    """

    def __init__(self, limit: int, seconds: float) -> None:
        self.limit, self._seconds = limit, seconds
        self.reserved = 0
        self._flying = 0
        self._waiting = 0
        self._expiries: deque[float] = deque()
        self._paused_until = 0.0
        self._line = asyncio.Lock()
        self._changed = asyncio.Event()

    def _room(self) -> int:
        now = time.monotonic()
        while self._expiries and self._expiries[0] <= now:
            self._expiries.popleft()
        return self.limit - self._flying - self.reserved - len(self._expiries)

    def has_spare(self, kept: float) -> bool:
        calm = not self._waiting and time.monotonic() >= self._paused_until
        return calm and self._room() > int(self.limit * kept)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def unreserve(self) -> None:
        self.reserved -= 1
        self._changed.set()

    @asynccontextmanager
    async def slot(self, reservation: "Reservation | None" = None) -> AsyncIterator[None]:
        if reservation and reservation.held:
            reservation.release()
        else:
            await self._wait_for_room()
        self._flying += 1
        try:
            while (pause := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(pause)
            yield
        finally:
            self._flying -= 1
            self._expiries.append(time.monotonic() + self._seconds)
            self._changed.set()

    async def _wait_for_room(self) -> None:
        self._waiting += 1
        try:
            async with self._line:
                while self._room() <= 0:
                    self._changed.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(
                            self._expiries[0] - time.monotonic() if self._expiries else None
                        ):
                            await self._changed.wait()
        finally:
            self._waiting -= 1


class Reservation:
    """One call of a method, set aside until it is made or released."""

    def __init__(self, window: Window) -> None:
        self._window, self.held = window, True
        window.reserved += 1

    def release(self) -> None:
        if self.held:
            self.held = False
            self._window.unreserve()


class Rates:
    def __init__(self, scale: float = 1) -> None:
        self.scale = scale
        self._methods: dict[str, Window] = {}
        self._channels: Recent[str, Window] = Recent()

    def window(self, method: str) -> Window:
        if method not in self._methods:
            self._methods[method] = Window(PER_MINUTE.get(method, OTHERS_PER_MINUTE), 60 / self.scale)
        return self._methods[method]

    def _windows(self, method: str, channel: str) -> list[Window]:
        if method != "chat.postMessage":
            return [self.window(method)]
        posts = self._channels.get(channel) or Window(1, POST_SECONDS / self.scale)
        return [self._channels.put(channel, posts), self.window(method)]

    def has_spare(self, method: str, channel: str = "") -> bool:
        kept = KEPT_FROM_BULK if method == "chat.update" else KEPT_FOR_ANSWERS
        return all(window.has_spare(kept) for window in self._windows(method, channel))

    async def wait_for_spare(self, method: str) -> None:
        """For work that can wait, and must not use up what answers need."""
        while not self.window(method).has_spare(KEPT_FROM_BULK):  # noqa: ASYNC110
            await asyncio.sleep(1 / self.scale)

    def reserve(self, method: str) -> Reservation | None:
        window = self.window(method)
        return Reservation(window) if window.has_spare(KEPT_FOR_ANSWERS) else None

    @asynccontextmanager
    async def slot(
        self, method: str, channel: str = "", reservation: Reservation | None = None
    ) -> AsyncIterator[None]:
        """Wait, first come first served, until the call may be made."""
        async with AsyncExitStack() as stack:
            for window in self._windows(method, channel):
                await stack.enter_async_context(window.slot(reservation))
            yield
