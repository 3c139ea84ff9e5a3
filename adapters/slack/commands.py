"""Slash commands, clicks and forms: each becomes a Command, and its Response goes where it will be seen."""

import asyncio
import hashlib
import re
import uuid
from dataclasses import dataclass, field
from typing import Literal

import structlog

from adapters.background import Background
from adapters.base import Listener, PlatformError
from adapters.inbound import Command, Place
from adapters.outbound import Button, Form, Note, Post, Replace, Response, Upload
from adapters.slack import Json, native_id, our_id, pieces, views
from adapters.slack.directory import Directory
from adapters.slack.posting import Poster
from adapters.slack.reading import Reader
from adapters.slack.web import Refused

log = structlog.get_logger()

ACK_SECONDS = 1.5
"""Slack waits 3 seconds. A command that takes longer than this is acknowledged first and answered later."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a command was given."""

    via: Literal["typed", "click", "form"]
    text: str
    user: str
    channel: str
    thread: str = ""
    trigger: str = ""
    response_url: str = ""
    message: str = ""
    """The public message whose button was clicked."""
    view: Json = field(default_factory=dict)


def _interaction(via: Literal["click", "form"], text: str, body: Json) -> Origin:
    view, container, message = (body.get(name) or {} for name in ("view", "container", "message"))
    state = views.state_of(view)
    return Origin(
        via,
        text or state.get("command", ""),
        body["user"]["id"],
        (body.get("channel") or {}).get("id") or container.get("channel_id") or state.get("channel", ""),
        message.get("thread_ts") or container.get("thread_ts") or state.get("thread", ""),
        body.get("trigger_id", ""),
        body.get("response_url", ""),
        "" if container.get("is_ephemeral") else container.get("message_ts") or message.get("ts", ""),
        view,
    )


class Commands:
    def __init__(
        self, listener: Listener, poster: Poster, directory: Directory, reader: Reader, tasks: Background
    ) -> None:
        self._listener, self._poster, self._directory, self._reader = listener, poster, directory, reader
        self._web, self._tasks = poster.web, tasks

    async def slash(self, body: Json) -> Json | None:
        origin = Origin(
            "typed",
            body.get("text") or "",
            body["user_id"],
            body["channel_id"],
            trigger=body.get("trigger_id", ""),
            response_url=body.get("response_url", ""),
        )
        return await self._run(origin)

    async def click(self, body: Json) -> Json | None:
        action = body["actions"][0]
        text = action.get("value") or (action.get("selected_option") or {}).get("value")
        return (
            await self._run(_interaction("click", text, body), action.get("action_ts", "")) if text else None
        )

    async def submit(self, body: Json) -> Json | None:
        return await self._run(_interaction("form", "", body))

    async def _place(self, origin: Origin) -> Place:
        directory = self._directory
        channel = origin.channel or await directory.dm(origin.user)
        return await directory.with_readers(directory.bare_place(channel, origin.thread, origin.user))

    async def _run(self, origin: Origin, moment: str = "") -> Json | None:
        """The acknowledgement's payload, once it is time to send it. Raises if the command failed by then."""
        deciding = self._tasks.start(self._decide(origin, moment))
        await asyncio.wait([deciding], timeout=ACK_SECONDS)
        if deciding.done():
            place, response = deciding.result()
            if origin.via == "form" and isinstance(response, Form):
                return {"response_action": "update", "view": views.form(response, _state(place))}
        self._tasks.start(self._answer(origin, deciding))
        return None

    async def _decide(self, origin: Origin, moment: str) -> tuple[Place, Response]:
        place, text = await self._place(origin), origin.text
        if origin.via == "typed":
            text = await self._reader.text(_with_ids(text))
        once = f"{origin.trigger or moment or uuid.uuid4()} {moment} {origin.user} {origin.channel} {origin.text}"
        id = our_id(hashlib.sha256(once.encode(errors="replace")).hexdigest()[:32])
        values = views.values(origin.view) if origin.via == "form" else {}
        return place, await self._listener.on_command(Command(id, place, text, origin.via, values))

    async def _answer(self, origin: Origin, deciding: asyncio.Task[tuple[Place, Response]]) -> None:
        await asyncio.wait([deciding])
        if deciding.exception():  # logged where the task ends
            place = self._directory.bare_place(origin.channel, origin.thread, origin.user)
            await self._poster.whisper(
                place, Post.of("That did not go through. Try again."), origin.response_url
            )
            return
        place, response = deciding.result()
        if isinstance(response, Form):
            response = await self._open_form(origin, place, response)
        elif origin.view and origin.via == "click":
            response = await self._show_in_view(origin, place, response)
        elif isinstance(response, Replace):
            response = await self._replace(origin, response.post)
        if response:
            await self._poster.whisper(place, response, origin.response_url)

    async def _open_modal(self, origin: Origin, view: Json) -> None:
        if origin.via == "click" and origin.view.get("type") == "modal":
            await self._web.call("views.update", view_id=origin.view["id"], view=view)
        else:
            await self._web.call("views.open", trigger_id=origin.trigger, view=view)

    async def _open_form(self, origin: Origin, place: Place, form: Form) -> Post | None:
        """This and the two below give what is left to whisper."""
        try:
            await self._open_modal(origin, views.form(form, _state(place)))
        except PlatformError as error:
            if isinstance(error, Refused) and "trigger" in error.code and origin.via != "form":
                return Post.of(
                    "The form was too slow to open.", Button("Open the form", origin.text, "primary")
                )
            return Post([Note(str(error))])
        return None

    async def _show_in_view(
        self, origin: Origin, place: Place, response: Post | Replace | None
    ) -> Post | None:
        post = response.post if isinstance(response, Replace) else response
        if post and any(isinstance(part, Upload) for part in post.parts):
            return post
        try:
            if origin.view.get("type") == "home" and not isinstance(response, Post):
                await self.publish_home(place, post)
            elif post:
                await self._open_modal(origin, views.dialog(post, _state(place)))
        except PlatformError as error:
            log.warning("a view could not be shown", cause=str(error))
            return post
        return None

    async def _replace(self, origin: Origin, post: Post) -> Post | None:
        first, *rest = pieces.split(post) or [post]
        if origin.via != "click" or not first.parts or isinstance(first.parts[0], Upload):
            return post
        try:
            if origin.message:
                await self._poster.edit(origin.channel, origin.message, first)
            else:
                await self._poster.respond(origin.response_url, first, replacing=True)
        except PlatformError as error:
            log.warning("a message could not be replaced", cause=str(error))
            return post
        return Post([part for piece in rest for part in piece.parts]) if rest else None

    async def home_opened(self, user: str, channel: str) -> None:
        await self.publish_home(await self._place(Origin("click", "", user, channel)))

    async def publish_home(self, place: Place, post: Post | None = None) -> None:
        view = views.home(post or await self._listener.home(place), _state(place))
        await self._web.call("views.publish", user_id=native_id(place.asker), view=view)


def _state(place: Place) -> Json:
    return {"channel": place.channel, "thread": place.thread}


def _with_ids(text: str) -> str:
    """A person or channel picked for a command is its id, as in the settings. In a question it is a name."""
    if re.match(r"\s*ask\s", text, re.I):
        return text
    return re.sub(r"<[@#](\w+)(?:\|[^<>]*)?>", lambda match: our_id(match[1]), text)
