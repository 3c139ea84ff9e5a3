"""The Web API. Every call passes the scheduler, and every failure becomes one of our two errors."""

import asyncio
from typing import Any
from urllib.request import proxy_bypass

import aiohttp
import structlog
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from adapters.base import PlatformError, Unavailable
from adapters.slack import Json
from adapters.slack.rates import Busy, Rates, Reservation
from adapters.slack.setup import WHERE

log = structlog.get_logger()

TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=10)
FILE_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=10, sock_read=30)
PROGRESS_SECONDS = 5
"""A call that may be dropped must not hold the answer up for long."""
NETWORK_ERRORS = (aiohttp.ClientError, OSError)

_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org"}
_BAD_TOKEN = {
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
}
_PROMISED = {
    "apps.connections.open": "url",
    "chat.startStream": "ts",
    "conversations.open": "channel",
    "files.getUploadURLExternal": "upload_url",
}
"""Without this field a reply is of no use, though a gateway that lacks the method may call it ok."""
_INVITE = "I am not in this conversation. Invite me to the channel with /invite, or send me a DM."
_ADVICE = {
    "not_in_channel": _INVITE,
    "channel_not_found": _INVITE,
    "is_archived": "The channel is archived.",
    "messages_tab_disabled": "Turn on the Messages tab, under App Home in the app's settings.",
}


class Refused(PlatformError):
    def __init__(self, method: str, code: str, needed: str = "") -> None:
        self.code = code
        token = "SLACK_APP_TOKEN" if method == "apps.connections.open" else "SLACK_BOT_TOKEN"
        if code in _BAD_TOKEN or (code == "missing_scope" and token == "SLACK_APP_TOKEN"):
            message = f"Slack refused the token ({code}). Set {token} to {WHERE[token]}."
        elif code == "missing_scope":
            message = (
                f"The Slack app lacks the scope {needed or f'for {method}'}. Add it, and reinstall the app."
            )
        else:
            message = _ADVICE.get(code, f"Slack refused {method} ({code}).")
        super().__init__(message)


def unreachable(what: str, error: Exception) -> Unavailable:
    """Names only the kind of error, since its text may hold a signed URL."""
    return Unavailable(f"Slack could not be reached for {what} ({type(error).__name__}).")


class Web:
    session: aiohttp.ClientSession

    def __init__(self, token: str, api_url: str, rates: Rates) -> None:
        self.rates, self.api_url = rates, URL(api_url)
        # The SDK's own retry would repeat a post whose reply was lost.
        self.client = AsyncWebClient(token, api_url, retry_handlers=[])
        host = self.api_url.host or ""
        if host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host):
            self.client.proxy = None

    def open(self) -> None:
        self.session = aiohttp.ClientSession(timeout=TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())
        self.client.session = self.session

    async def close(self) -> None:
        if self.client.session:
            await self.client.session.close()

    def is_slack(self, url: URL) -> bool:
        """Whether the token may go there."""
        own = url.scheme == "https" and f".{url.host}".endswith(".slack.com")
        api = self.api_url
        return own or (url.scheme, url.host, url.port) == (api.scheme, api.host, api.port)

    async def call(
        self, method: str, /, *, wait: bool = True, reserved: Reservation | None = None, **arguments: Any
    ) -> AsyncSlackResponse:
        """Without `wait`, raises Busy unless there is budget to spare."""
        channel, send = arguments.get("channel", ""), getattr(self.client, method.replace(".", "_"))
        while wait or self.rates.has_spare(method, channel):
            async with self.rates.slot(method, channel, reserved):
                try:
                    async with asyncio.timeout(None if wait else PROGRESS_SECONDS):
                        response: AsyncSlackResponse = await send(**arguments)
                except SlackApiError as error:
                    seconds = _retry_after(method, error.response)
                    log.warning("Slack asked us to slow down", method=method, seconds=seconds)
                    self.rates.window(method).pause(seconds)
                except NETWORK_ERRORS as error:
                    raise unreachable(method, error) from error
                else:
                    if method in _PROMISED and not response.get(_PROMISED[method]):
                        raise Refused(method, "incomplete_reply")
                    return response
        raise Busy(method)

    async def respond(self, url: str, message: Json) -> None:
        """Post to a command's or click's `response_url`, which needs no token and no budget."""
        if not self.is_slack(URL(url)):
            raise Refused("response_url", "not_a_slack_url")
        try:
            async with self.session.post(url, json=message, proxy=self.client.proxy) as response:
                body = await response.text()
        except NETWORK_ERRORS as error:
            raise unreachable("response_url", error) from error
        if "invalid_blocks" in body or not response.ok:
            raise Refused(
                "response_url", "invalid_blocks" if "invalid_blocks" in body else f"http_{response.status}"
            )


def _retry_after(method: str, response: AsyncSlackResponse | aiohttp.ClientResponse) -> float:
    """The wait that a rate limit asks for. Any other failure is raised."""
    if isinstance(response, aiohttp.ClientResponse):
        raise Unavailable(f"Slack's reply to {method} was not JSON (HTTP {response.status}).") from None
    body, status = response.data if isinstance(response.data, dict) else {}, response.status_code
    code = str(body.get("error") or f"http_{status}")
    if status == 429 or code in ("ratelimited", "rate_limited"):
        asked = str(response.headers.get("Retry-After", ""))
        return float(asked) if asked.replace(".", "", 1).isdecimal() else 5
    if status >= 500 or code in _PASSING:
        raise Unavailable(f"Slack failed at {method} ({code}).") from None
    raise Refused(method, code, body.get("needed", "")) from None
