"""Calls to Discord's REST API: within its limits, and with its errors in our words."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import aiohttp
import discord
import orjson
import structlog
from discord.http import Route

from adapters.base import PlatformError, Unavailable
from adapters.discord.limits import Limits, asked_pause
from adapters.outbound import Upload

log = structlog.get_logger()

Json = dict[str, Any]
T = TypeVar("T")

CALL_SECONDS = 120
SHORT_WAIT_SECONDS = 10

BAD_TOKEN = "Discord refused DISCORD_TOKEN. Under Bot in the Developer Portal, choose Reset Token and set the new one."
LIMITED = "Discord's rate limit for this is used up."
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
        self.limits = Limits(client.http)

    async def call(
        self,
        route: Route,
        body: Any = None,
        uploads: Sequence[Upload] = (),
        *,
        wait: bool = True,
        **query: Any,
    ) -> Any:
        """Raises Refused or Unavailable. Without `wait`, so does a rate limit that lasts."""
        if not wait and self.limits.of(route).pause() > SHORT_WAIT_SECONDS:
            raise Unavailable(LIMITED)
        return await self.through(
            lambda: self._client.http.request(route, params=query or None, **_content(body, uploads)),
            wait=wait,
        )

    async def through(self, request: Callable[[], Awaitable[T]], *, wait: bool = True) -> T:
        """As `call`, for a request that the SDK makes."""
        while True:
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    return await self._cancellable(request())
            except discord.LoginFailure as error:
                raise PlatformError(BAD_TOKEN) from error
            except (discord.RateLimited, discord.HTTPException) as error:
                if isinstance(error, discord.HTTPException) and error.status != 429:
                    raise _failure(error) from error
                log.warning("discord asks for a pause", seconds=asked_pause(error))
                if not wait:
                    raise Unavailable(LIMITED) from error
            except (aiohttp.ClientError, OSError) as error:
                # The error's own text may hold an interaction's token, as part of the address.
                raise Unavailable(f"Discord could not be reached ({type(error).__name__}).") from error

    async def _cancellable(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except asyncio.CancelledError:
            self.limits.end_stranded_pause()
            raise


def _failure(error: discord.HTTPException) -> PlatformError:
    return (
        Unavailable(f"Discord failed with status {error.status}.") if error.status >= 500 else Refused(error)
    )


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
