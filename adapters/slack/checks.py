"""Slack's lines of `threadcrew doctor`."""

import asyncio

from adapters.base import Check, PlatformError
from adapters.slack import Json
from adapters.slack.connection import CONNECT_SECONDS, Socket
from adapters.slack.manifest import SCOPES
from adapters.slack.setup import WHERE
from adapters.slack.web import Web


async def run(web: Web, app_token: str) -> list[Check]:
    web.open()
    try:
        return [*await _bot_token(web), await _socket(web, app_token)]
    finally:
        await web.close()


async def _bot_token(web: Web) -> list[Check]:
    subject = "Slack bot token"
    try:
        us = await web.call("auth.test")
    except PlatformError as error:
        return [Check(False, subject, str(error))]
    if str(web.client.token).startswith("xoxp-"):
        return [
            Check(
                False,
                subject,
                f"This is a person's token. Set SLACK_BOT_TOKEN to {WHERE['SLACK_BOT_TOKEN']}.",
            )
        ]
    signed_in = Check(True, subject, f"signed in as @{us.get('user')} in {us.get('team')}")
    return [signed_in, _scopes(us.headers.get("x-oauth-scopes"))]


def _scopes(header: str | None) -> Check:
    if header is None:
        return Check(True, "Slack scopes", "not checked, since the server did not list them")
    granted = {scope.strip() for scope in header.split(",")}
    missing = [f"{scope} (to {purpose})" for scope, purpose in SCOPES.items() if scope not in granted]
    if not missing:
        return Check(True, "Slack scopes", f"all {len(SCOPES)} are granted")
    return Check(
        False, "Slack scopes", f"Add {', '.join(missing)} under OAuth & Permissions, and reinstall the app."
    )


async def _socket(web: Web, app_token: str) -> Check:
    """An event that arrives meanwhile is left unacknowledged, so Slack sends it again."""
    subject, socket = "Slack socket", Socket(web, app_token)
    frames: asyncio.Queue[Json] = asyncio.Queue()
    socket.message_listeners.append(lambda _client, frame, _raw: frames.put(frame))
    try:
        await socket.open()
        hello = await asyncio.wait_for(frames.get(), CONNECT_SECONDS)
    except PlatformError as error:
        return Check(False, subject, str(error))
    except TimeoutError:
        return Check(False, subject, "Slack did not greet us. Turn on Socket Mode in the app's settings.")
    finally:
        await socket.shut()
    if (others := hello.get("num_connections", 1) - 1) > 0:
        return Check(
            True, subject, f"connected, beside {others} more with this token; only one `serve` should be"
        )
    return Check(True, subject, "connected")
