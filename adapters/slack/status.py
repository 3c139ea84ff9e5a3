"""The "is working…" line under a thread."""

import time

import structlog

from adapters.inbound import Place
from adapters.slack.rates import Busy
from adapters.slack.web import Refused, Web

log = structlog.get_logger()

METHOD = "assistant.threads.setStatus"
RENEW_SECONDS = 60
"""Slack takes a status down by itself after twice this time, and when we post in the thread."""
_FOR_GOOD = {"unknown_method", "missing_scope", "not_allowed_token_type", "feature_disabled", "http_404"}


class Status:
    def __init__(self, web: Web) -> None:
        self._web = web
        self._shown: dict[str, float] = {}
        """By thread, oldest first: when it was last set."""
        self._offered = True

    async def show(self, place: Place) -> None:
        now = time.monotonic()
        while self._shown and now - self._shown[oldest := next(iter(self._shown))] > RENEW_SECONDS:
            del self._shown[oldest]
        if place.thread_id not in self._shown:
            self._shown[place.thread_id] = now
            await self._set(place, "is working…")

    async def clear(self, place: Place) -> None:
        self._shown.pop(place.thread_id, None)
        await self._set(place, "")

    async def _set(self, place: Place, status: str) -> None:
        if not (self._offered and place.thread):
            return
        try:
            await self._web.call(
                METHOD, wait=False, channel_id=place.channel, thread_ts=place.thread, status=status
            )
        except Busy:
            log.debug("a status was dropped", thread=place.thread_id)
        except Refused as refusal:
            self._offered = refusal.code not in _FOR_GOOD
            raise
