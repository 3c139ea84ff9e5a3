"""Reading back: a thread's earlier messages, what was missed, and whether a post of ours arrived."""

from collections import deque
from collections.abc import AsyncIterator
from typing import Any

import structlog

from adapters.inbound import Message, Place, Remark
from adapters.slack import Json
from adapters.slack.directory import Directory
from adapters.slack.posting import has_key
from adapters.slack.reading import Reader
from adapters.slack.web import Refused, Web

log = structlog.get_logger()

PAGE = 999
MAX_PAGES = 10
CLOCK_SLACK_SECONDS = 300
"""How far our clock may be ahead of Slack's."""


class History:
    def __init__(self, web: Web, directory: Directory, reader: Reader) -> None:
        self._web, self._directory, self._reader = web, directory, reader

    async def _messages(
        self, channel: str, thread: str, *, bulk: bool = False, **bounds: Any
    ) -> AsyncIterator[Json]:
        """Of a thread or, with no `thread`, of the channel. Slack repeats a thread's root on every page."""
        method = "conversations.replies" if thread else "conversations.history"
        bounds |= {"ts": thread} if thread else {}
        cursor, seen = None, set()
        for _ in range(MAX_PAGES):
            if bulk:
                await self._web.rates.wait_for_spare(method)
            page = await self._web.call(method, channel=channel, limit=PAGE, cursor=cursor, **bounds)
            for raw in page.get("messages") or ():
                if raw["ts"] not in seen:
                    seen.add(raw["ts"])
                    yield raw
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return
        log.warning("history was read only in part", channel=channel, messages=len(seen))

    async def remarks(self, place: Place, limit: int) -> list[Remark]:
        if not place.thread:
            return []
        root: list[Json] = []
        latest: deque[Json] = deque(maxlen=max(limit - 1, 0))
        async for raw in self._messages(place.channel, place.thread, latest=place.message or None):
            if self._reader.is_written(raw) and float(raw["ts"]) < float(place.message or "inf"):
                (root if raw["ts"] == place.thread else latest).append(raw)
        return [await self._reader.remark(raw, place.channel) for raw in (*root, *latest)]

    async def missed(self, place: Place, since: float) -> list[Message]:
        """For a channel, this includes the replies in threads that began after `since`."""

        async def read(thread: str) -> dict[str, Json]:
            messages = self._messages(place.channel, thread, bulk=True, oldest=f"{since:.6f}")
            return {raw["ts"]: raw async for raw in messages}

        found = await read(place.thread)
        for root in [] if place.thread else [ts for ts, raw in found.items() if raw.get("reply_count")]:
            found |= await read(root)
        new = [found[ts] for ts in sorted(found, key=float) if float(ts) > since]
        return [await self._reader.message(raw, place.channel) for raw in new if self._reader.is_written(raw)]

    async def ours(self, place: Place, since: float) -> list[Json]:
        """Our messages there. Empty if Slack will not say, since a reply sent twice is better than none."""
        oldest = f"{max(since - CLOCK_SLACK_SECONDS, 0):.6f}"
        messages = self._messages(place.channel, place.thread, oldest=oldest, include_all_metadata=True)
        try:
            return [raw async for raw in messages if self._directory.is_ours(raw)]
        except Refused as refusal:
            log.warning("a post could not be looked for", cause=str(refusal))
            return []


def ref_with_key(messages: list[Json], key: str) -> str | None:
    for raw in messages:
        if has_key(raw, key):
            return str(raw["files"][0]["id"] if raw.get("files") else raw["ts"])
    return None
