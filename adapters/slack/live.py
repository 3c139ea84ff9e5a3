"""Messages that change in place: the card by edits, and the answer's text as a stream."""

import re
import time
from contextlib import suppress
from typing import Any

import structlog

from adapters.base import Live
from adapters.inbound import Place
from adapters.outbound import Post, Text, Upload
from adapters.slack import Json, native_id, pieces
from adapters.slack.drawing import rich_blocks
from adapters.slack.markup import disarm
from adapters.slack.posting import Poster, metadata
from adapters.slack.rates import Busy
from adapters.slack.web import Refused, Web

log = structlog.get_logger()

EDIT_SECONDS = 3
"""Slack asks for no more than one edit of a message in this time."""
APPEND_SECONDS = 0.7

_TABLE_ROW = re.compile(r"^ *\|", re.M)
_UNFINISHED = re.compile(r"[<@!\\][!-~]{0,200}\Z")
"""The end of a text that more text could turn into a mention, an image or an escape."""


class Edited(Live):
    """Posted once, then redrawn whole."""

    def __init__(self, poster: Poster, place: Place, key: str, ref: str) -> None:
        self.ref, self._poster, self._place, self._key = ref, poster, place, key
        self._rates = poster.web.rates
        self._last_edit = self._rates.reserve("chat.update")
        self._drawn = 0.0
        self._shown: Post | None = None

    @property
    def can_close(self) -> bool:
        return self._last_edit is not None

    def _rested(self, seconds: float) -> bool:
        return time.monotonic() - self._drawn >= seconds / self._rates.scale

    async def show(self, post: Post) -> bool:
        if post == self._shown:
            return True
        method = "chat.update" if self.ref else "chat.postMessage"
        if not (self._rested(EDIT_SECONDS) and self._rates.has_spare(method, self._place.channel)):
            return False
        try:
            if self.ref:
                await self._poster.edit(self._place.channel, self.ref, post, wait=False)
            else:
                self.ref = await self._poster.post(self._place, post, self._key, wait=False)
        except Busy:
            return False
        self._shown, self._drawn = post, time.monotonic()
        return True

    async def close(self, post: Post) -> None:
        if self.ref:
            await self._poster.edit(self._place.channel, self.ref, post, reserved=self._last_edit)
        else:
            self.ref = await self._poster.send(self._place, post, self._key)
        self.release()

    def release(self) -> None:
        if self._last_edit:
            self._last_edit.release()


class Streamed(Edited):
    """A stream can only grow, and Slack ends it after some minutes. Past either, it goes on by edits."""

    def __init__(self, poster: Poster, place: Place, key: str, ref: str, streams: set[str]) -> None:
        super().__init__(poster, place, key, ref)
        self._stop = self._rates.reserve("chat.stopStream")
        self._streams = streams
        self._streaming = bool(ref)
        self._sent: str | None = None if ref else ""
        """What the stream holds. None if that is not known, or it can take no more."""

    @property
    def can_close(self) -> bool:
        return super().can_close and self._stop is not None

    async def _call(self, method: str, **arguments: Any) -> Any:
        return await self._poster.web.call(method, channel=self._place.channel, **arguments)

    async def show(self, post: Post) -> bool:
        if not self._rested(APPEND_SECONDS) or not (text := _settled_start(post)):
            return False
        safe = disarm(text)
        if self._sent is None or not safe.startswith(self._sent):
            await self._end_stream()
            return await super().show(Post([Text(text)]))
        try:
            await self._grow(safe.removeprefix(self._sent))
        except Busy:
            return False
        return True

    async def _grow(self, more: str) -> None:
        if not more:
            return
        sent, self._sent = self._sent or "", None  # unknown, should the reply be lost
        try:
            if self.ref:
                await self._call("chat.appendStream", wait=False, ts=self.ref, chunks=_chunks(more))
            else:
                await self._start(more)
        except Busy:
            self._sent = sent
            raise
        except Refused as refusal:
            if not self.ref:
                raise
            log.info("a stream goes on by edits", code=refusal.code)
            self._streaming = refusal.code != "message_not_in_streaming_state"
            raise Busy from refusal
        self._sent, self._drawn = sent + more, time.monotonic()

    async def _start(self, text: str) -> None:
        place = self._place
        reader = {"recipient_user_id": native_id(place.asker), "recipient_team_id": place.space}
        started = await self._call(
            "chat.startStream", wait=False, thread_ts=place.thread, chunks=_chunks(text), **reader
        )
        self.ref, self._streaming = started["ts"], True
        self._streams.add(self.ref)

    async def _end_stream(self, **ending: Any) -> bool:
        """Whether Slack took the ending. With none, the stream is over either way."""
        self._sent = None
        if not self._streaming:
            return False
        try:
            await self._call("chat.stopStream", reserved=self._stop, ts=self.ref, **ending)
        except Refused as refusal:
            log.info("a stream's ending was refused", code=refusal.code)
            self._streaming = bool(ending) and refusal.code != "message_not_in_streaming_state"
            return False
        self._streaming = False
        return True

    async def close(self, post: Post) -> None:
        first, *rest = post.parts
        safe = disarm(first.markdown) if isinstance(first, Text) else ""
        if self._sent and safe.startswith(self._sent):
            ending = {"chunks": _chunks(safe.removeprefix(self._sent)), "blocks": rich_blocks(rest) or None}
            if await self._end_stream(**ending, metadata=metadata(self._key)):
                return self.release()
        await self._end_stream()
        try:
            if self.ref and isinstance(first, Upload):
                raise Refused("chat.update", "a_file_cannot_replace_text")
            return await super().close(post)
        except Refused:
            # The answer will be posted anew, and its start must not stand there twice.
            await remove_draft(self._poster.web, self._place.channel, self.ref)
            raise

    def release(self) -> None:
        super().release()
        self._streams.discard(self.ref)
        if self._stop:
            self._stop.release()


def _chunks(text: str) -> list[Json] | None:
    return [{"type": "markdown_text", "text": text}] if text else None


def _settled_start(post: Post) -> str:
    """The part of an unfinished answer that will also start its first message. Tables wait for the end."""
    text = "".join(part.markdown for part in post.parts if isinstance(part, Text))[: 2 * pieces.MAX_TEXT]
    if row := _TABLE_ROW.search(text):
        text = text[: row.start()]
    # A long answer is cut somewhere in the second half of what fits.
    text = text.encode(errors="replace")[: pieces.MAX_TEXT // 2].decode(errors="ignore")
    return _UNFINISHED.sub("", text).strip()


async def remove_draft(web: Web, channel: str, ts: str, *, streaming: bool = False) -> None:
    """A stream is ended first only if Slack insists: an ended one that is left by a fault cannot be found again."""
    if streaming:
        with suppress(Refused):
            await web.call("chat.delete", channel=channel, ts=ts)
            return
    for method in ("chat.stopStream", "chat.delete") if streaming else ("chat.delete",):
        try:
            await web.call(method, channel=channel, ts=ts)
        except Refused as refusal:
            log.warning("a draft could not be removed", cause=str(refusal))
