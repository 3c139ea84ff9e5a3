"""The Bolt app, which routes each envelope and says when to acknowledge it."""

import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from adapters.background import Background
from adapters.base import Listener
from adapters.inbound import Reaction
from adapters.slack import Json
from adapters.slack.commands import Commands
from adapters.slack.directory import Directory
from adapters.slack.reading import Reader

log = structlog.get_logger()

_ANY = re.compile(".*")
_THUMBS = {"+1": True, "thumbsup": True, "-1": False, "thumbsdown": False}


class Events:
    def __init__(
        self, listener: Listener, directory: Directory, reader: Reader, commands: Commands, tasks: Background
    ) -> None:
        self._listener, self._directory, self._reader = listener, directory, reader
        self._commands, self._tasks = commands, tasks

    def app(self) -> AsyncApp:
        """It acknowledges only once a handler has returned. Bolt's default, to do so first, loses events in a crash."""
        # Bolt would warn that it does not use SLACK_BOT_TOKEN; every call goes through our scheduler instead.
        (quiet := logging.getLogger("slack_bolt.threadcrew")).setLevel(logging.ERROR)
        app = AsyncApp(
            name="threadcrew",
            logger=quiet,
            authorize=_authorize,
            process_before_response=True,
            request_verification_enabled=False,
            ignoring_self_events_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        app.event(_ANY)(self._event)
        app.command(_ANY)(_acknowledging(self._commands.slash))
        app.action(_ANY)(_acknowledging(self._commands.click))
        app.view(_ANY)(_acknowledging(self._commands.submit))
        app.error(_failed)
        return app

    async def _event(self, body: Json) -> None:
        event, shared = body["event"], body.get("is_ext_shared_channel")
        match event["type"]:
            case "message" | "app_mention" if self._reader.is_written(event):
                await self._listener.on_message(await self._reader.message(event, event["channel"], shared))
            case "reaction_added" | "reaction_removed":
                await self._reaction(event, bool(shared))
            case "app_home_opened" if event.get("tab", "home") == "home":
                self._tasks.start(self._commands.home_opened(event["user"], event.get("channel", "")))
            case "app_uninstalled" | "tokens_revoked":
                log.error(
                    "the Slack app was removed, or its token revoked. Install it again and set the new token"
                )

    async def _reaction(self, event: Json, shared: bool) -> None:
        us, item = self._directory, event.get("item") or {}
        up = _THUMBS.get(event.get("reaction", "").partition("::")[0])  # a skin tone follows the colons
        if up is None or event.get("item_user", us.user) != us.user or "ts" not in item:
            return
        place = replace(us.bare_place(item["channel"], "", event["user"]), shared=shared)
        await self._listener.on_reaction(Reaction(place, item["ts"], up, event["type"] == "reaction_added"))


async def _authorize(team_id: str | None) -> AuthorizeResult:
    """There is one workspace, and Bolt makes no calls to it."""
    return AuthorizeResult(enterprise_id=None, team_id=team_id)


def _acknowledging(handle: Callable[[Json], Awaitable[Json | None]]) -> Callable[..., Awaitable[None]]:
    async def listener(ack: AsyncAck, body: Json) -> None:
        await ack(**(await handle(body) or {}))

    return listener


async def _failed(error: Exception) -> None:
    log.error("a Slack event failed, and was left unacknowledged", exc_info=error)
