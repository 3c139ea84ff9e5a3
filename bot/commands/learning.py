"""Thumbs, the questions that went badly, and SQL that an admin vouches for."""

import re

from adapters.outbound import Button, Field, Form, Post, Replace, Table
from bot import words
from bot.admin import outcomes
from bot.admin.cases import Case
from bot.admin.forms import MAX_VALUE
from bot.admin.trials import route
from bot.admin.verified import is_self_contained
from bot.commands import cases, lists, runs, table, target
from bot.commands.call import Call
from bot.errors import Refusal
from harnesses.yaml_files import validate


async def rate(call: Call) -> Post | Form:
    """A thumb down counts at once, whether or not the form that asks why is ever sent."""
    id, rest = table.split(call.text)
    thumb, reason = table.split(rest)
    if thumb not in ("up", "down"):
        raise call.usage()
    reason = call.command.values.get("reason", reason)
    await outcomes.record(call.app, await call.run(id), call.person.id, thumb == "up", "thumb", reason)
    if thumb == "down" and call.command.via == "click":
        why = Field("reason", "What was wrong? Admins can read this.", multiline=True)
        return Form("What went wrong?", f"rate {id} down", [why])
    return Post.of("Thank you. I have noted that.")


async def gaps(call: Call) -> Post | Replace:
    if not (given := re.fullmatch(runs.BEFORE, call.text)):
        raise call.usage()
    store = call.app.store.admin.outcomes
    found = await runs.readable(call, store.gap_runs, given[1] or "")
    why: dict[str, list[str]] = {run.id: [] for run in found.runs}
    for gap in await store.gaps_of(list(why)):
        reason = f": {gap.reason}" if gap.reason else ""
        why[gap.run].append(f"thumbs-down{reason}" if gap.person else "no source found")
    rows = [
        [
            str(number),
            lists.when(run.created)[5:],
            f"{run.team} v{run.team_version}",
            words.shorten(run.question, 60),
            words.shorten("; ".join(why[run.id]), 200),
        ]
        for number, run in enumerate(found.runs, 1)
    ]
    listed = Table(["#", "Asked (UTC)", "Team", "Question", "Why"], rows)
    return runs.reply(call, "gaps", found, [listed, runs.open_buttons(found.runs)], "There are no gaps.")


async def verify(call: Call) -> Post | Form:
    """From its button it asks for the question: a follow-up or a private one must be reworded."""
    app, (id, question) = call.app, table.split(call.text)
    if not id:
        raise call.usage()
    run = await call.run(id)
    report = (await app.feeds.read(run.id, run.team)).report
    queries = [output for agent in report.agents.values() for output in agent.outputs if output.result]
    if not report.text or not queries or not (result := queries[-1].result):
        raise Refusal("That run has no answer from SQL to verify.", "conflict")
    if app.resources.kinds.get(result.source) != "sql" or not is_self_contained(queries[-1]):
        raise Refusal("Only SQL that reads one data source, and no upload or scratch table, can be verified.")
    public = run.question if run.request["place"]["audience"] == "everyone" else ""
    if call.command.via == "click":
        field = Field("question", "The question, as anyone may read it", public[:MAX_VALUE], True, True)
        return Form("Verify this SQL", f"verify {run.id}", [field])
    if not (question := call.command.values.get("question") or question or public):
        problem = (
            "That was asked in private, and a verified question and its SQL are shown in other channels."
        )
        raise Refusal(f"{problem} Word it for anyone: `verify {run.id} QUESTION`.", "usage")
    body = {"question": question.strip(), "route": route(report), "source": result.source, "sql": result.sql}
    await cases.save(call, run.team, [case := validate(Case, body, "verify")], verifies=run)
    return Post.of(
        f"Verified for “{words.escape(words.shorten(case.question, 300))}”:\n\n{words.fence(case.sql, 'sql')}\n\n"
        f"Wherever `{run.team}` answers, its analyst is now shown this for similar questions. It is an eval case too.",
        Button("Cases", f"cases {target.handle(app.teams.state.slot('team', run.team))}"),
    )
