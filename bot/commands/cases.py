"""List, add and delete a team's eval cases."""

import csv
from collections.abc import Mapping, Sequence

from adapters.outbound import Button, Field, Form, Post, Response
from bot import words
from bot.admin import forms
from bot.admin.audit import act
from bot.admin.cases import MAX_CASES, Case, CaseFile
from bot.commands import lists, target
from bot.commands.call import Call
from bot.commands.transfer import attached_yaml
from bot.errors import Refusal
from harnesses.errors import ConfigError
from harnesses.ids import new_id
from harnesses.yaml_files import validate
from storage.admin.library import Subject
from storage.database import Row

_FIELDS = [
    Field("question", "Question", multiline=True, required=True),
    Field("route", "Expected specialists, with commas between"),
    Field("text", "Expected in the answer, one a line", multiline=True),
    Field("rows", "Expected rows, as CSV with no header", multiline=True),
]


def _short(id: str) -> str:
    return id[-6:]


async def cases(call: Call) -> Response:
    page = lists.Page.take(call)
    team, given = target.team(call, r"add|delete \w{1,32}( yes)?")
    command = f"cases {target.handle(team)}"
    if len(given) > 1:
        return await _delete(call, team, given[1], confirmed=len(given) > 2)
    if call.command.attachments:
        return await _add(call, team, await attached_cases(call))
    if given and call.command.via == "form":
        return await _add(call, team, [_typed(call.command.values)])
    if given:
        return Form(f"New case · {team.name}", f"{command} add", _FIELDS)
    rows = []
    for row in (await call.app.store.admin.cases.of(team.name))[page.slice]:
        case, by = Case.model_validate(row.body), f"{'verified by ' * row.verified}{row.author}"
        rows.append([_short(row.id), words.shorten(case.question, 60), case.expects, by])
    offered = [Button("Add a case", f"{command} add"), Button("Run them", f"eval {target.handle(team)}")]
    return page.reply(
        command, f"The cases of `{team.name}`.", ["Case", "Question", "Expects", "By"], rows, *offered
    )


async def attached_cases(call: Call) -> list[Case]:
    name, body = await attached_yaml(call)
    return validate(CaseFile, body, name).cases


def _typed(values: Mapping[str, str]) -> Case:
    question, route, text, rows = (forms.tidy(values.get(field.name, "")) for field in _FIELDS)
    body = {"question": question, "route": forms.names(route) or None, "text": forms.lines(text)}
    try:
        return validate(Case, body | {"rows": list(csv.reader(forms.lines(rows))) or None}, "case")
    except ConfigError as error:
        typed = words.fence("\n\n".join(filter(None, (question, route, text, rows))))
        raise Refusal(f"Not saved. {words.escape(str(error))}. You wrote:\n\n{typed}", error.code) from error


async def save(call: Call, team: str, new: Sequence[Case], verifies: Row | None = None) -> None:
    """A case takes the place of one of its kind with the same question."""
    store = call.app.store.admin.cases
    by_question = {case.question.casefold(): case for case in new}
    stored = await store.of(team)
    same = [
        r.id for r in stored if r.body["question"].casefold() in by_question and r.verified == bool(verifies)
    ]
    if len(stored) - len(same) + len(by_question) > MAX_CASES:
        raise Refusal(f"A team may have {MAX_CASES} cases. Delete some first.", "too_large")
    origin = {"verified": True, "asker": verifies.person, "channel": verifies.channel} if verifies else {}
    rows = [
        {"id": new_id(), "team": team, "body": case.model_dump(mode="json", exclude_defaults=True), **origin}
        for case in by_question.values()
    ]
    what = f"run {verifies.id}" if verifies else f"{len(rows)} added"
    await store.change(
        act(call.person, "verify" if verifies else "cases", f"team {team}: {what}"), drop=same, add=rows
    )


async def _add(call: Call, team: Subject, new: Sequence[Case]) -> Post:
    await save(call, team.name, new)
    text = f"Saved {words.plural(len(new), 'case')} for `{team.name}`."
    return Post.of(text, Button("Run the cases", f"eval {target.handle(team)}"))


async def _delete(call: Call, team: Subject, id: str, *, confirmed: bool) -> Response:
    store = call.app.store.admin.cases
    if (
        row := next((row for row in await store.of(team.name) if id in (row.id, _short(row.id))), None)
    ) is None:
        raise Refusal(f"There is no such case. `cases {team.name}` lists them.", "not_found")
    if not confirmed:
        question = f"Delete the case “{words.escape(words.shorten(row.body['question'], 200))}”?"
        question += " Its SQL will no longer count as verified." * row.verified
        return lists.confirm(question, "Delete", f"cases {target.handle(team)} delete {row.id}")
    await store.change(
        act(call.person, "cases", f"team {team.name}: {_short(row.id)} deleted"), drop=[row.id]
    )
    return lists.done(call, "Deleted.")
