"""A message that grows or changes by paced edits."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from adapters.base import Live, Unavailable
from adapters.discord import layout
from adapters.discord.components import mark
from adapters.discord.directory import target
from adapters.discord.rest import Rest, messages
from adapters.discord.sender import Sender
from adapters.discord.widgets import MAX_CHARACTERS
from adapters.inbound import Place
from adapters.outbound import Post, Text

EDIT_SECONDS = 1.2
PROGRESS_SECONDS = 5
"""Progress must not hold the answer up for long, and the SDK retries a 500 for 25 seconds."""


class LiveMessage(Live):
    """Discord's buckets refill within seconds, so the closing call needs no reservation: progress leaves room."""

    def __init__(
        self, rest: Rest, sender: Sender, place: Place, key: str, settled: Callable[[str], Awaitable[None]]
    ) -> None:
        self._rest, self._sender, self._place, self._key, self._settled = rest, sender, place, key, settled
        self._shown: Post | None = None
        self._next = 0.0

    async def show(self, post: Post) -> bool:
        route = messages("PATCH" if self.ref else "POST", target(self._place), self.ref)
        if time.monotonic() < self._next or not self._rest.limits.can_spare(route):
            return False
        start = [
            Text(part.markdown[:MAX_CHARACTERS]) if isinstance(part, Text) else part for part in post.parts
        ]
        if (piece := layout.split(Post(start))[0]) != self._shown:
            try:
                async with asyncio.timeout(PROGRESS_SECONDS):
                    await self._draw(piece)
            except TimeoutError:
                raise Unavailable("Discord was too slow to show progress.") from None
        self._shown, self._next = piece, time.monotonic() + EDIT_SECONDS
        return True

    async def close(self, post: Post) -> None:
        # A click that began before the run ended would otherwise draw "Running" over the last state.
        await self._settled(self.ref)
        await self._draw(post)

    async def _draw(self, piece: Post) -> None:
        if self.ref:
            await self._sender.edit(self._place, self.ref, piece, mark(self._key))
        else:
            self.ref = await self._sender.post(self._place, piece, self._key)
