"""Calls to Discord's REST API: within its limits, and with its errors in our words."""

import asyncio
import io
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import aiohttp
import discord
import orjson
import structlog
from discord.http import Route

from adapters.base import PlatformError, Unavailable
from adapters.outbound import Upload

log = structlog.get_logger()

Json = dict[str, Any]
T = TypeVar("T")

CALLS_PER_WINDOW = 48
WINDOW_SECONDS = 1.1
"""Discord allows 50 calls a second in all, and no header counts them down. The rest is room for jitter."""
OPTIONAL_CALLS = 25
"""Progress is shown only while fewer calls than this were made in the window."""
KEPT_FOR_ANSWERS = 2
"""Calls of a channel's bucket that progress leaves alone: one closes the text, and one the card."""
CALL_SECONDS = 120

BAD_TOKEN = "Discord refused DISCORD_TOKEN. Under Bot in the Developer Portal, choose Reset Token and set the new one."
_CAUSES = {
    10003: "The channel or thread has been deleted.",
    10008: "The message has been deleted.",
    40005: "The file is larger than Discord allows here.",
    50001: "I have no access to that channel. `threadcrew doctor` lists the missing permissions.",
    50007: "That person does not accept direct messages from me.",
    50013: "I lack a permission in that channel. `threadcrew doctor` lists which.",
    50083: "The thread is archived.",
    160005: "The thread is locked.",
}


class Refused(PlatformError):
    """Discord answered with a 4xx status. `code` is its own error number."""

    def __init__(self, error: discord.HTTPException) -> None:
        self.status, self.code = error.status, error.code
        other = f"Discord refused ({error.status}): {' '.join(error.text.split())[:300]}"
        super().__init__(BAD_TOKEN if error.status == 401 else _CAUSES.get(error.code, other))


def messages(method: str, channel: str, message: str = "") -> Route:
    path = "/channels/{channel_id}/messages" + ("/{message_id}" if message else "")
    return Route(method, path, channel_id=channel, message_id=message)


class Rest:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._recent: deque[float] = deque(maxlen=CALLS_PER_WINDOW)
        self._queue = asyncio.Lock()

    async def call(
        self,
        route: Route,
        body: Any = None,
        uploads: Sequence[Upload] = (),
        *,
        wait: bool = True,
        **query: Any,
    ) -> Any:
        """Raises Refused or Unavailable. Without `wait`, a long rate limit is Unavailable too."""

        def request() -> Awaitable[Any]:
            return self._client.http.request(route, params=query or None, **_content(body, uploads))

        # An interaction's own routes are outside the overall limit, and have three seconds.
        return await self.through(request, wait=wait, counted=route.webhook_token is None)

    async def through(
        self, request: Callable[[], Awaitable[T]], *, wait: bool = True, counted: bool = True
    ) -> T:
        """As `call`, for a request that the SDK makes."""
        while True:
            if counted:
                await self._take_turn()
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    return await request()
            except discord.LoginFailure as error:
                raise PlatformError(BAD_TOKEN) from error
            except discord.RateLimited as error:
                pause = error.retry_after
            except discord.HTTPException as error:
                if error.status >= 500:
                    raise Unavailable(f"Discord failed with status {error.status}.") from error
                if error.status != 429:
                    raise Refused(error) from error
                pause = float(error.response.headers.get("Retry-After", 1))
            except (aiohttp.ClientError, OSError) as error:
                # The error's own text may hold an interaction's token, as part of the address.
                raise Unavailable(f"Discord could not be reached ({type(error).__name__}).") from error
            if not wait:
                raise Unavailable(f"Discord asks for a pause of {pause:.0f} s.")
            log.warning("discord asks for a pause", seconds=pause)
            await asyncio.sleep(pause)

    async def _take_turn(self) -> None:
        async with self._queue:
            if pause := self._pause(CALLS_PER_WINDOW):
                await asyncio.sleep(pause)
            self._recent.append(time.monotonic())

    def _pause(self, allowed: int) -> float:
        """A server that has never sent a rate-limit header, such as a pacing proxy, is not paced again."""
        if len(self._recent) < allowed or not self._client.http._bucket_hashes:
            return 0
        return max(0, self._recent[-allowed] + WINDOW_SECONDS - time.monotonic())

    def can_spare(self, route: Route) -> bool:
        """Whether an optional call would go out at once, and leave enough for the answers."""
        if self._queue.locked() or self._pause(OPTIONAL_CALLS):
            return False
        http = self._client.http  # The SDK reads the headers, but has no public way to ask what is left.
        bucket = http._buckets.get(
            f"{http._bucket_hashes.get(route.key, route.key)}:{route.major_parameters}"
        )
        if bucket is None or not bucket.dirty or bucket.is_expired():
            return True
        return bucket.remaining > KEPT_FOR_ANSWERS


def _content(body: Any, uploads: Sequence[Upload]) -> Json:
    if not uploads:
        return {} if body is None else {"json": body}
    files = [discord.File(io.BytesIO(upload.data), upload.name) for upload in uploads]
    form: list[Json] = [{"name": "payload_json", "value": orjson.dumps(body).decode()}]
    form += [
        {
            "name": f"files[{index}]",
            "value": upload.data,
            "filename": upload.name,
            "content_type": upload.type,
        }
        for index, upload in enumerate(uploads)
    ]
    return {"form": form, "files": files}
