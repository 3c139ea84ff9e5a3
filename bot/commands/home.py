"""A person's own page: the teams, questions to start with, and their recent runs."""

from collections.abc import Sequence
from dataclasses import replace

from adapters.outbound import Button, Buttons, Part, Post, Response, Text
from bot import words
from bot.commands import dispatch, runs, target
from bot.commands.call import Call
from bot.errors import Refusal
from storage.admin.library import Subject

TEAMS = 20
RECENT = 5


def starter_buttons(team: Subject, starters: Sequence[str]) -> Buttons:
    base = f"starter {target.handle(team)} v{team.live}"
    return Buttons(
        [Button(words.shorten(text, 75), f"{base} {number}") for number, text in enumerate(starters, 1)]
    )


async def home(call: Call) -> Post:
    app = call.app
    version = await app.teams.for_place(call.place)
    parts: list[Part] = [
        Text("Mention me in a channel, or write to me directly. `/crew help` lists the commands.")
    ]
    if version and version.team.starters:
        parts.append(Text(f"**Ask {words.escape(version.team.name)}**"))
        parts.append(starter_buttons(target.here(call), version.team.starters))
    lines = []
    for subject in app.teams.state.all("team")[:TEAMS]:
        about = (await app.teams.version(subject.name, subject.live)).description
        lines.append(
            f"- `{subject.name}`" + (f": {words.escape(words.shorten(about, 300))}" if about else "")
        )
    parts.append(Text("\n".join(["**Teams**", "", *lines])))
    read = runs.reader(call, person=call.person.id)
    if recent := (await runs.readable(call, read, wanted=lambda run: bool(run.team), count=RECENT)).runs:
        parts += [Text("**Your recent runs**"), *runs.run_table(recent)]
    return Post(parts)


async def starter(call: Call) -> Response:
    """An ordinary question where the team answers. Elsewhere it is a `try`, which only an admin may."""
    await call.app.teams.current()
    subject, given = target.team(call, rf"{target.VERSION} [1-9]")
    if not given:
        raise call.usage()
    starters = (await call.app.teams.version(subject.name, target.number(given[0]))).starters
    if int(given[1]) > len(starters):
        raise call.usage()
    place = call.place if call.place.channel else await call.adapter.direct_place(call.person.id)
    if call.app.teams.name_for(place.channel_id) == subject.name:
        verb = "ask"
    elif call.is_admin:
        verb = f"try {subject.name}"
    else:
        raise Refusal("That team does not answer here.", "forbidden")
    command = replace(call.command, place=place, text=f"{verb} {starters[int(given[1]) - 1]}")
    return await dispatch.run(call.app, call.adapter, command, call.person)
