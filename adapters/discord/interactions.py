"""`/crew`, clicks and forms, and every other way of showing something to one person."""

import asyncio
import secrets
from dataclasses import replace

import structlog
from discord.http import Route

from adapters.base import Listener, PlatformError
from adapters.discord import forms, layout, slash
from adapters.discord.components import command_of
from adapters.discord.directory import Directory, our_id, target
from adapters.discord.markup import escape
from adapters.discord.reply import CHOICES, MODAL, Reply
from adapters.discord.rest import Json, Refused, Rest
from adapters.discord.sender import Sender, attempt
from adapters.inbound import Command, Place
from adapters.outbound import MAX_COMMAND, Button, Form, Note, Post, Replace, Response
from adapters.recent import Recent
from adapters.splitting import split_aside

log = structlog.get_logger()

COMMAND, CLICK, AUTOCOMPLETE, SUBMIT = 2, 3, 4, 5
DEFER_SECONDS = 1.0
"""Discord waits three. A form can only be a first response, so the application gets this long to give one."""
TOKEN_SECONDS = 14 * 60
SETTLE_SECONDS = 3

NOT_SERVED = "I do not serve this server. My operator can add its id to `discord.guilds`."
NOT_REACHED = (
    "I have a reply that I could not deliver here or by DM. "
    "Allow direct messages from this server, or use /crew in a channel where I can post."
)


class Interactions:
    def __init__(self, rest: Rest, directory: Directory, sender: Sender) -> None:
        self._rest, self._directory, self._sender = rest, directory, sender
        self._latest: Recent[tuple[str, str], Reply] = Recent(TOKEN_SECONDS)
        """By person and channel. Only an interaction's token can show something to one person in a channel."""
        self._clicks: dict[asyncio.Event, str] = {}
        """Those being answered, with their message."""

    async def handle(self, event: Json, listener: Listener) -> None:
        reply, guild = Reply(self._rest, event), str(event.get("guild_id") or "")
        served = not guild or guild in self._directory.served
        if event["type"] == AUTOCOMPLETE:
            await reply.respond(CHOICES, {"choices": slash.complete(event["data"], listener.commands())})
        elif not served:
            await reply.show(Post.of(NOT_SERVED))
        elif event["type"] in (COMMAND, CLICK, SUBMIT):
            self._clicks[done := asyncio.Event()] = str((reply.clicked or {}).get("id"))
            try:
                await self._run(event, reply, listener)
            finally:
                del self._clicks[done]
                done.set()

    async def settled(self, ref: str) -> None:
        """Wait, briefly, until the clicks that are now being answered on this message are done."""
        for done in [done for done, message in self._clicks.items() if message == ref]:
            try:
                await asyncio.wait_for(done.wait(), SETTLE_SECONDS)
            except TimeoutError:
                return

    async def _run(self, event: Json, reply: Reply, listener: Listener) -> None:
        """The work goes on whatever becomes of the acknowledgement, so no decision is lost."""
        async with asyncio.TaskGroup() as group:
            work = group.create_task(self._ask(event, listener))
            await asyncio.wait([work], timeout=DEFER_SECONDS)
            if not work.done():
                await attempt("acknowledge an interaction", reply.defer())
        command, response = work.result()
        if await attempt("answer an interaction", _answer(reply, command, response)):
            self._latest.put((command.place.asker, target(command.place)), reply)
        elif isinstance(response, Replace) and reply.clicked:
            piece = layout.split(response.post)[0]
            await self._sender.edit(command.place, str(reply.clicked["id"]), piece, reply.mark)
        elif isinstance(response, Post):
            await self.whisper(command.place, response)

    async def _ask(self, event: Json, listener: Listener) -> tuple[Command, Response]:
        guild, member = str(event.get("guild_id") or ""), event.get("member")
        user, channel = member["user"] if member else event["user"], event.get("channel") or {}
        self._directory.note_person(guild, user, member)
        self._directory.note_channel(channel)
        place = await self._directory.place(
            guild, str(channel.get("id") or event["channel_id"]), str(user["id"])
        )
        command = _command(event, place)
        try:
            return command, await listener.on_command(command)
        except Exception:  # Discord never sends an interaction again, so the person must hear of it.
            log.exception("command failed", id=command.id)
            return command, Post.of("Something broke on my side. Please try again.")

    async def whisper(self, place: Place, post: Post) -> None:
        """By a recent interaction there, else by DM. If neither works, the channel hears only that much."""
        reply = None if place.direct else self._latest.get((place.asker, target(place)))
        if reply and await attempt("reply in private", reply.show(post)):
            return
        try:
            direct = place if place.direct else await self._directory.direct_place(place.asker)
            for piece in await split_aside(layout.split, post):
                await self._sender.post(direct, piece, secrets.token_hex(12))
        except Refused:
            if not place.direct:
                await self._say_unreached(place)
            raise
        if place.message and not place.direct:
            await attempt("point to a DM", self._rest.call(_envelope(place)))

    async def _say_unreached(self, place: Place) -> None:
        notice, key = Post([Note(NOT_REACHED)]), secrets.token_hex(12)
        for where in dict.fromkeys([place, replace(place, thread="")]):
            if await attempt("say that a DM failed", self._sender.post(where, notice, key)):
                return


def _envelope(place: Place) -> Route:
    """A reaction that tells the person to look in their DMs. A thread's root lies in the channel."""
    channel = place.channel if place.message == place.thread else target(place)
    path = "/channels/{channel_id}/messages/{message_id}/reactions/{emoji}/@me"
    return Route("PUT", path, channel_id=channel, message_id=place.message, emoji="📬")


def _command(event: Json, place: Place) -> Command:
    id, data = our_id(event["id"]), event["data"]
    if event["type"] == COMMAND:
        text, attachments = slash.typed(data)
        return Command(id, place, text, attachments=attachments)
    if event["type"] == CLICK:
        return Command(id, place, command_of(data["custom_id"]), "click")
    return Command(id, place, data["custom_id"], "form", forms.values(data))


async def _answer(reply: Reply, command: Command, response: Response) -> None:
    if isinstance(response, Form):
        response = await _open_form(reply, command, response)
    if response is None:
        await reply.nothing()
    elif isinstance(response, Replace):
        await reply.show(response.post, replace=True)
    else:
        await reply.show(response)


async def _open_form(reply: Reply, command: Command, form: Form) -> Post | None:
    """None if it opened. It cannot follow a deferral or another form, so then a button leads to it."""
    try:
        modal = forms.draw_form(form)
        if not reply.acknowledged and command.via != "form":
            await reply.respond(MODAL, modal)
            return None
    except PlatformError as error:
        return Post.of(escape(str(error)))
    if command.via == "form" or len(command.text) > MAX_COMMAND:
        return Post.of(f"{escape(form.title)}: the form could not open from here. Give the command again.")
    return Post.of(escape(form.title), Button("Open the form", command.text, "primary"))
