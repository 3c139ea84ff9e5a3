"""Find a command's row, check who may, and run its handler now or on a worker."""

from dataclasses import replace
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from adapters.base import Adapter, PlatformError, Unavailable
from adapters.inbound import Command, Person
from adapters.outbound import MAX_COMMAND, Button, Form, Post, Response
from bot import access, words
from bot.ask import Ask
from bot.commands import table
from bot.commands.call import Call
from bot.delivery.rows import post_row
from bot.errors import Refusal
from bot.settings import Settings
from harnesses.errors import HarnessError
from harnesses.events import Final
from harnesses.run import Turn
from storage.database import Row

if TYPE_CHECKING:
    from bot.app import App


def may(settings: Settings, person: Person, spec: table.Spec) -> bool:
    if spec.who == "member" or access.is_admin(settings, person):
        return True
    return spec.who == "manager" and person.standing == "manager"


def _prepare(app: "App", adapter: Adapter, command: Command, person: Person) -> Call:
    name, text = table.split(table.spoken(command.text) or command.text)
    if (spec := table.TABLE.get(name or "help")) is None:
        known = [row.name for row in table.TABLE.values() if row.listed and may(app.settings, person, row)]
        close = get_close_matches(name[:40], known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else "Use `ask TEXT` for a question, or `help`."
        raise Refusal(f"There is no command {words.code(name[:40])}. {hint}", "usage")
    if not may(app.settings, person, spec):
        raise Refusal(f"Only an admin can use `{spec.name}`.", "forbidden")
    return Call(app, adapter, command, spec, person, text)


async def _handle(call: Call) -> Response:
    try:
        if call.spec.who != "member":
            await call.app.teams.current()
        response: Response = await resolve_name(f"bot.commands.{call.spec.handler}")(call)
    except Unavailable:
        raise
    except (HarnessError, PlatformError) as error:
        raise Refusal(words.escape(str(error)), getattr(error, "code", "platform")) from error
    return response


async def run(
    app: "App", adapter: Adapter, command: Command, person: Person, *, spoken: bool = False
) -> Response:
    """Raises Refusal. A message cannot open a form, so with `spoken` a form becomes a button that does."""
    call = _prepare(app, adapter, command, person)
    if call.spec.queued:
        place = command.place
        if place.platform != adapter.name:  # the shell's --channel: the result belongs in the shell
            place = replace(place, platform=adapter.name, channel=place.channel_id)
        ask = Ask(place, person, list(command.attachments), private=True, values=dict(command.values))
        await app.intake.accept(command.id, command.text, ask, None)
        return Post.of("Working on it. I will show you the result here.")
    response = await _handle(call)
    if spoken and isinstance(response, Form):
        opens = command.text if len(command.text) <= MAX_COMMAND else response.command
        return Post.of(words.escape(response.title), Button("Open the form", opens, "primary"))
    return response


async def run_queued(app: "App", run: Row, ask: Ask, turn: Turn) -> Final:
    """A worker's half of a queued command."""
    if run.attempt > 1 and await app.store.deliveries.get(run.id):
        return Final("succeeded")  # it was cut off after its reply was stored
    adapter, place = app.adapters[ask.place.platform], ask.place
    if adapter.sees_all and ":" in place.channel:
        platform, _, channel = place.channel.partition(":")
        place = replace(place, platform=platform, channel=channel)
    command = Command(run.key, place, run.question, values=ask.values, attachments=ask.attachments)

    async def reply(post: Post) -> None:
        await app.store.deliveries.add(row := post_row(run.id, ask.place, post, private=True, run=run.id))
        app.deliver(row)

    try:
        call = _prepare(app, adapter, command, ask.person)
        call.turn = turn
        response = await _handle(call)
    except Refusal as refusal:
        await reply(Post.of(str(refusal)))
        return Final("failed", error=str(refusal), code=refusal.code)
    if isinstance(response, Post):
        await reply(response)
    return Final("failed", error=call.failure, code="check") if call.failure else Final("succeeded")
