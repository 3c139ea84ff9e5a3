"""Posting, editing and whispering. What Slack rejects goes again in a plainer form."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from adapters.base import PlatformError, Unavailable
from adapters.inbound import Place
from adapters.outbound import Note, Post, Upload
from adapters.slack import PLATFORM, Json, native_id, pieces
from adapters.slack.directory import Directory
from adapters.slack.drawing import forms
from adapters.slack.files import Files
from adapters.slack.rates import Reservation
from adapters.slack.web import Refused, Web
from adapters.splitting import split_aside

log = structlog.get_logger()

NO_UNFURL: Json = {"unfurl_links": False, "unfurl_media": False}
_ABOUT_FORM = ("block", "metadata", "too_long", "too_large", "invalid_arg", "attachment", "table", "no_text")
"""Parts of the error codes with which Slack objects to a message's form, and not to its place or sender."""


def metadata(key: str) -> Json:
    return {"event_type": "threadcrew_post", "event_payload": {"key": key}}


def _keyed(form: Json, key: str) -> Json:
    """A block carries the key too, in case Slack drops the metadata. Markdown blocks lose their ids."""
    for block in form.get("blocks", ()):
        if block["type"] != "markdown" and "block_id" not in block:
            block["block_id"] = key
            break
    return form


def has_key(message: Json, key: str) -> bool:
    payload = (message.get("metadata") or {}).get("event_payload") or {}
    return payload.get("key") == key or any(
        block.get("block_id") == key for block in message.get("blocks") or ()
    )


def is_about_form(refusal: Refused) -> bool:
    return any(word in refusal.code for word in _ABOUT_FORM)


async def first_accepted(attempts: Iterable[Json], send: Callable[..., Awaitable[Any]]) -> Any:
    refusals = []
    for arguments in attempts:
        try:
            return await send(**arguments)
        except Refused as refusal:
            if not is_about_form(refusal):
                raise
            log.warning("Slack rejected a message's form", code=refusal.code)
            refusals.append(refusal)
    raise refusals[-1]


class Poster:
    def __init__(self, web: Web, directory: Directory, files: Files) -> None:
        self.web, self._directory, self._files = web, directory, files

    async def send(self, place: Place, piece: Post, key: str) -> str:
        if isinstance(upload := piece.parts[0], Upload):
            try:
                return await self._files.upload(place, upload, key)
            except Unavailable:
                raise
            except PlatformError as error:
                log.warning("an upload failed", cause=str(error))
                piece = Post([Note(f"⚠ {upload.name} could not be uploaded. {error}")])
        return await self.post(place, piece, key)

    async def post(self, place: Place, piece: Post, key: str, *, wait: bool = True) -> str:
        async def send(**form: Any) -> Any:
            nonlocal wait
            where: Json = {"channel": place.channel, "thread_ts": place.thread or None}
            # Once progress has had its turn, its plainer forms wait for theirs.
            waits, wait = wait, True
            call = partial(self.web.call, "chat.postMessage", **where, **form, **NO_UNFURL)
            try:
                return await call(wait=waits, metadata=metadata(key))
            except Refused as refusal:
                if "metadata" not in refusal.code:
                    raise
                return await call()

        return str((await first_accepted((_keyed(form, key) for form in forms(piece)), send))["ts"])

    async def edit(
        self, channel: str, ts: str, piece: Post, *, wait: bool = True, reserved: Reservation | None = None
    ) -> None:
        send = partial(
            self.web.call, "chat.update", wait=wait, reserved=reserved, channel=channel, ts=ts, parse="none"
        )
        await first_accepted(forms(piece, edit=True), send)

    async def respond(self, url: str, piece: Post, *, replacing: bool = False) -> None:
        async def send(**form: Any) -> None:
            kind = (
                {"replace_original": True}
                if replacing
                else {"response_type": "ephemeral", "replace_original": False}
            )
            await self.web.respond(url, form | kind | NO_UNFURL)

        await first_accepted(forms(piece, edit=True), send)

    async def direct_place(self, person: str) -> Place:
        channel = await self._directory.dm(person)
        return Place(PLATFORM, channel, space=self._directory.team, direct=True, asker=person)

    async def whisper(self, place: Place, post: Post, response_url: str = "") -> None:
        """In place if we are in the channel, else through the command's own URL, else by DM. Files go by DM."""
        if place.thread == place.message:  # it would be hidden in a thread that does not exist yet
            place = replace(place, thread="")
        for piece in await split_aside(pieces.split, post):
            is_file = isinstance(piece.parts[0], Upload)
            if is_file or not await self._show_in_place(place, piece, response_url):
                await self._send_directly(place, piece)

    async def _send_directly(self, place: Place, piece: Post) -> None:
        """`/crew` also works in a DM between other people, where we cannot write."""
        if place.direct:
            try:
                await self.send(place, piece, "private")
                return
            except Refused as refusal:
                if refusal.code != "channel_not_found":
                    raise
        await self.send(await self.direct_place(place.asker), piece, "private")

    async def _show_in_place(self, place: Place, piece: Post, response_url: str) -> bool:
        where: Json = {
            "channel": place.channel,
            "thread_ts": place.thread or None,
            "user": native_id(place.asker),
        }
        try:
            await first_accepted(
                forms(piece, edit=True), partial(self.web.call, "chat.postEphemeral", **where)
            )
        except PlatformError as error:
            if isinstance(error, Unavailable) and not response_url:
                raise
            try:
                await self.respond(response_url, piece)
            except PlatformError:
                log.info("a private reply goes by DM", cause=str(error))
                return False
        return True
