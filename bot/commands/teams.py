"""List, describe, make, bind and delete teams."""

from adapters.outbound import Button, Buttons, Note, Part, Post, Replace, Table, Text
from bot import words
from bot.admin import library
from bot.admin.audit import act
from bot.admin.library import label
from bot.commands import lists, target
from bot.commands.call import Call
from bot.commands.target import VERSION, handle
from harnesses.profiles import Profile
from harnesses.team import Team
from harnesses.templates import templates
from harnesses.yaml_files import validate
from storage.admin.library import Subject

SHOWN = 600
"""Characters of an agent's instructions. `export` has them whole."""
_STAND_INS = {"uploads": "documents", "scratch": "sql"}


async def teams(call: Call) -> Post | Replace:
    app, page, rows = call.app, lists.Page.take(call), []
    for subject in app.teams.state.all("team")[page.slice]:
        team = await app.teams.version(subject.name, subject.live)
        marks = ["default" if subject.name == app.teams.default else "", await library.standing(app, subject)]
        draft = f"v{subject.latest}" if subject.has_draft else ""
        about = words.shorten(team.description, 60)
        rows.append([subject.name, f"v{subject.live}", draft, ", ".join(filter(None, marks)), about])
    return page.reply("teams", _answers_here(call), ["Team", "Live", "Draft", "Notes", "About"], rows)


def _answers_here(call: Call) -> str:
    name = call.app.teams.name_for(call.place.channel_id)
    return f"`{name}` answers in this channel." if name else "No team answers in this channel."


async def bind(call: Call) -> Post:
    app, channel = call.app, call.place.channel_id
    if not call.text:
        offered = [Button(s.name, f"bind {handle(s)}") for s in app.teams.state.all("team")[:20]]
        return Post.of(_answers_here(call), *offered, Button("Silence it", "bind none", "danger"))
    team: str | None
    if (word := call.text.lower()) in ("none", "default"):
        team = "" if word == "none" else None
    elif (subject := target.require(call, "team", call.text)).kind == "team":
        team = word = subject.name
    else:
        raise call.usage()
    await app.store.admin.library.bind(act(call.person, "bind", f"{channel} to {word}"), channel, team)
    await app.teams.current()
    return Post.of(f"{_answers_here(call)} Threads that have begun keep their team.")


async def show(call: Call) -> Post:
    subject, rest = target.target(call, VERSION)
    number = target.number(rest[0]) if rest else subject.latest
    document = await library.load(call.app, subject, number)
    state = "live" if number == subject.live else f"{'draft' if number == subject.latest else 'old'}"
    marks = [f"v{number}, {state}", f"v{subject.live} is live" * (number != subject.live)]
    marks.append(await library.standing(call.app, subject))
    heading = " · ".join([f"**{words.escape(label(subject))}**", *filter(None, marks)])
    parts: list[Part] = [Text(f"{heading}\n\n{words.escape(document.description)}".strip())]
    if isinstance(document, Team):
        parts += describe_team(document, call.app.models.default)
    else:
        parts += [Text(words.fence(document.to_yaml().strip(), "yaml")), await affects(call, subject)]
    offered = [
        Button(name.capitalize(), f"{name} {handle(subject)}") for name in ("edit", "history", "export")
    ]
    return Post([*parts, Buttons(offered + draft_buttons(subject))])


def describe_team(team: Team, default_model: str = "") -> list[Part]:
    model = team.prime.model or ("local" if default_model.startswith("local:") else default_model)
    lines = [_agent_line("Prime", [model, f"handoff {team.prime.handoff}"], team.prime.instructions)]
    rows = []
    for path, agent in team.agents():
        playbooks = ", ".join(playbook.name for playbook in agent.playbooks)
        facts = [agent.model or "", agent.profile, playbooks and f"playbooks: {playbooks}"]
        lines.append(_agent_line(path, facts, agent.instructions))
        rows.append([path, words.shorten(agent.purpose, 100), agent.agent or ", ".join(agent.tools)])
    return [Table(["Specialist", "For", "Tools"], rows), Text("\n".join(lines))]


def _agent_line(name: str, facts: list[str], instructions: str) -> str:
    said = words.escape(words.shorten(instructions, SHOWN)) or "no instructions"
    return f"- **{words.escape(name)}** ({words.escape(', '.join(filter(None, facts)))}): {said}"


async def affects(call: Call, profile: Subject) -> Note:
    agents = await library.agents_with(call.app, profile.name)
    return Note(f"Agents affected: {', '.join(agents)}" if agents else "No agent uses this profile.")


def draft_buttons(subject: Subject) -> list[Button]:
    if not subject.has_draft:
        return []
    name = handle(subject)
    compare = [Button("Compare", f"compare {name}")] if subject.kind == "team" else []
    return [
        Button("Diff", f"diff {name}"),
        *compare,
        Button("Publish", f"publish {name} v{subject.latest}", "primary"),
    ]


async def new(call: Call) -> Post:
    match call.text.split():
        case ["profile", name, *base] if len(base) < 2:
            source = target.require(call, "profile", base[0] if base else "focused")
            body = (await library.load(call.app, source, source.live)).model_dump() | {"name": name}
            made = await library.create(
                call.app, call.person, validate(Profile, body, "profile"), "new", f"from {source.name}"
            )
            return await created(call, made)
        case [name] if name != "profile":
            return _offer_templates(validate(Profile, {"name": name}, "team").name)
        case [name, template]:
            team = validate(Team, _from_template(call, template) | {"name": name}, "team")
            return await created(
                call, await library.create(call.app, call.person, team, "new", f"from {template}")
            )
    raise call.usage()


def _offer_templates(name: str) -> Post:
    found = templates()
    lines = [f"- `{template}`: {team.description}" for template, team in found.items()]
    offered = [Button(template, f"new {name} {template}") for template in found]
    return Post.of("\n".join([f"Which template should `{name}` start from?", "", *lines]), *offered)


def _from_template(call: Call, name: str) -> dict[str, object]:
    """A template knows no resource, so its researcher and analyst get this installation's unfenced ones."""
    if (template := templates().get(name.lower())) is None:
        raise target.unknown("template", name, templates())
    body, app = template.model_dump(), call.app
    unfenced = [n for n, entry in app.settings.resources.items() if entry.channels is entry.people is None]
    for role in ("researcher", "analyst") if template.name != "uploads" else ():
        if agent := body["specialists"].get(role):
            kinds = {_STAND_INS.get(tool) for tool in agent["tools"]}
            ours = [resource for resource in unfenced if app.resources.kinds[resource] in kinds]
            agent["tools"] = list(dict.fromkeys(ours + agent["tools"]))
    return body


async def created(call: Call, subject: Subject) -> Post:
    document, name = await library.load(call.app, subject, subject.live), handle(subject)
    if not isinstance(document, Team):
        return Post.of(f"Made `{label(subject)}`. No agent uses it yet.", Button("Edit", f"edit {name}"))
    intro = f"Made the team `{subject.name}`. Bind it to a channel to put it to work."
    offered = [Button("Bind it here", f"bind {name}", "primary"), Button("Edit", f"edit {name}")]
    return Post([Text(intro), *describe_team(document), Buttons(offered)])


async def delete(call: Call) -> Post | Replace:
    if call.text.lower() in ("", "yes"):
        raise call.usage()
    subject, confirmed = target.target(call, "yes")
    if confirmed:
        await library.delete(call.app, call.person, subject)
        return lists.done(call, f"Deleted. `restore {label(subject)} {subject.live}` brings it back.")
    await library.check_deletable(call.app, subject)
    question = f"Delete `{label(subject)}`?"
    if subject.kind == "team" and (bound := list(call.app.teams.state.bindings.values()).count(subject.name)):
        question += f" That silences the {words.plural(bound, 'channel')} bound to it."
    return lists.confirm(question, "Delete", f"delete {handle(subject)}")
