"""Edit a draft in forms.

A form names the version that it showed. Only the fields that were changed are saved, onto the latest version,
so two admins can work at once. What cannot be saved is kept, and its form can be opened again.
"""

from collections.abc import Mapping

import orjson

from adapters.outbound import Button, Form, Post
from bot import words
from bot.admin import forms, library, parts
from bot.admin.library import Document, label
from bot.admin.parts import Part
from bot.commands import target
from bot.commands.call import Call
from bot.commands.target import handle
from bot.commands.versions import drafted
from bot.errors import Refusal
from harnesses.errors import ConfigError
from harnesses.team import Team
from storage.admin.library import Subject

MAX_BUTTONS = 18
_PARTS = r"(v\d{1,9} )?(about|prime|tools|specialist|playbooks?|remove)( \S+){0,3}"
_UNSAVED = "unsaved-form"


async def edit(call: Call) -> Post | Form:
    app = call.app
    subject, given = target.target(call, _PARTS)
    shown = target.number(given.pop(0)) if given and given[0][0] in "vV" else subject.latest
    document = await library.load(app, subject, shown)
    if not given:
        return _menu(subject, document)
    if given[0].lower() == "playbooks" and isinstance(document, Team):
        return _playbooks(subject, document, shown)
    again = given[-1] == "+"
    profiles = [profile.name for profile in app.teams.state.all("profile")]
    if (part := parts.find(document, given[:-1] if again else given, profiles)) is None:
        raise Refusal(f"There is no such part. `edit {label(subject)}` shows them.", "usage")
    command = f"edit {handle(subject)} v{shown} {parts.ref_in(document, part)}"
    if call.command.via == "form":
        return await _save(call, subject, document, part, command)
    return await _open(call, subject, part, await _unsaved(call, command) if again else {})


def _menu(subject: Subject, document: Document) -> Post:
    base = f"edit {handle(subject)} v{subject.latest}"
    text = f"What would you like to change in `{label(subject)}`? Each save goes to the draft."
    if not isinstance(document, Team):
        return Post.of(
            text, Button("Description and suffix", f"{base} about"), Button("Tools", f"{base} tools")
        )
    agents = [
        Button(path[-70:], f"{base} specialist {ref}") for path, ref in parts.agent_refs(document).items()
    ]
    if len(agents) > MAX_BUTTONS:
        text += f" For other specialists, use `edit {subject.name} specialist NAME`."
    return Post.of(
        text,
        Button("About", f"{base} about"),
        Button("Prime", f"{base} prime"),
        *agents[:MAX_BUTTONS],
        Button("Add a specialist", f"{base} specialist"),
        Button("Playbooks", f"{base} playbooks"),
        Button("Remove…", f"{base} remove", "danger"),
    )


def _playbooks(subject: Subject, team: Team, shown: int) -> Post:
    base, refs = f"edit {handle(subject)} v{shown} playbook", parts.agent_refs(team)
    offered = [
        Button(f"{path}: {name}"[-70:], f"{base} {refs[path]} {ref}")
        for path, agent in team.agents()
        for name, ref in parts.playbook_refs(agent).items()
    ]
    text = f"`{subject.name}` has {words.plural(len(offered), 'playbook')}."
    if len(offered) > MAX_BUTTONS:
        text += f" For the others, use `edit {subject.name} playbook SPECIALIST NAME`."
    return Post.of(text, *offered[:MAX_BUTTONS], Button("Add a playbook", base))


async def _open(call: Call, subject: Subject, part: Part, typed: Mapping[str, str]) -> Form:
    """Always on the latest version, however old the button is."""
    latest = await library.load(call.app, subject, subject.latest)
    node = part.node(parts.editable(latest))
    fields = [input.field(typed.get(input.name, input.text(node))) for input in part.inputs]
    command = f"edit {handle(subject)} v{subject.latest} {parts.ref_in(latest, part)}"
    return Form(f"{part.title} · {subject.name}", command, fields)


async def _save(call: Call, subject: Subject, shown: Document, part: Part, command: str) -> Post:
    app, before = call.app, part.node(parts.editable(shown))
    typed = forms.changed(part.inputs, before, call.command.values)
    inputs = [input for input in part.inputs if input.name in typed]

    def apply(latest: Document) -> Document:
        node = part.node(body := parts.editable(latest))
        for input in inputs:
            if (theirs := input.text(node)) not in (input.text(before), typed[input.name]):
                problem = f"Someone changed `{input.name}` while your form was open. It now reads:"
                raise Refusal(f"{problem}\n\n{words.fence(theirs[: forms.MAX_VALUE])}", "conflict")
            input.put(node, typed[input.name])
        if part.finish:
            part.finish(body, node)
        parts.restore_agents(body.get("specialists", {}), app.resources.kinds)
        return library.read(subject.kind, body, subject.name)

    what = [
        " ".join(typed[input.name] for input in inputs if input.name in ("specialist", "playbook", "name"))
    ]
    note = f"{part.title}: {', '.join(what if part.finish else typed)}"
    try:
        saved = await library.save_draft(app, call.person, subject, apply, "edit", words.shorten(note, 200))
    except (ConfigError, Refusal) as error:
        await _keep(call, command, typed)
        problem = str(error) if isinstance(error, Refusal) else words.escape(str(error))
        return Post.of(f"Not saved. {problem}", Button("Open it again, with my changes", f"{command} +"))
    return await drafted(call, saved)


async def _keep(call: Call, command: str, typed: Mapping[str, str]) -> None:
    states, owner = call.app.store.states, f"person:{call.person.id}"
    while not await states.save(
        owner, _UNSAVED, orjson.dumps({command: typed}), await states.version(owner, _UNSAVED)
    ):
        continue


async def _unsaved(call: Call, command: str) -> Mapping[str, str]:
    _, data = await call.app.store.states.load(f"person:{call.person.id}", _UNSAVED)
    typed: Mapping[str, str] = orjson.loads(data or b"{}").get(command, {})
    return typed
