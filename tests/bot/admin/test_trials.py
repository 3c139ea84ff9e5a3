"""Building a team, and trying, comparing and evaluating a draft."""

import json

import pytest

from adapters.outbound import Upload
from harnesses.conversation import describe_file
from harnesses.events import Output
from harnesses.tools.base import Tool, Toolbox
from tests.support.admin import DESK, obedient
from tests.support.install import threadcrew, write_install
from tests.support.memory_platform import text_of
from tests.support.model import call, say

ROLE = {"name": "Task Keeper", "summary": "Tasks.", "instructions": "Say BUILT.", "tools": ["scratch"]}
PLAN = {"name": "Desk", "specialists": [ROLE], "starters": ["One?", "Two?", "Three?"]}


def plan(**changes):
    return say(
        f"```json\n{json.dumps(PLAN | {'specialists': [ROLE | changes]})}\n```", when="You design a team"
    )


async def test_build_saves_under_a_new_name_and_offers_its_starters(start, model):
    model.script(plan(tools=[], summary="Jira tasks.", missing="Jira"), obedient())
    crew = await start(
        resources={"wiki": {"documents": "private-path"}, "pay": {"sql": "x", "people": ["memory:hr"]}}
    )
    built = await crew.do("build Someone to keep our Jira tasks")
    assert "Made the team `desk-2`" in text_of(
        built
    ) and "would have to add**, in `threadcrew.yaml`: Jira" in text_of(built)
    prompt = str(model.requests[0])
    assert "wiki" in prompt and "private-path" not in prompt and "- pay" not in prompt
    assert list((await crew.latest()).specialists) == ["helper"]
    assert "BUILT" in text_of(await crew.click(built, "Two?"))
    assert "does not answer here" in text_of(await crew.click(built, "Two?", who="ann"))
    assert "(admin commands) | 2 | 240" in await crew.read("usage team")


@pytest.mark.parametrize("wrong", [{"tools": ["/etc/passwd"]}, {"name": "!!"}, {"instructions": ""}])
async def test_build_repairs_once(crew, model, wrong):
    model.script(plan(**wrong), plan(model="local:/etc/x", command="id"), plan(**wrong), plan(**wrong))
    await crew.do("build Tasks")
    assert "That cannot be used" in model.requests[1]["messages"][-1]["content"]
    assert (await crew.latest("desk-2")).model_dump(exclude_defaults=True)["specialists"] == {
        "task-keeper": {"summary": "Tasks.", "instructions": "Say BUILT.", "tools": ["scratch"]}
    }
    assert "nothing was saved" in await crew.read("build Tasks")
    assert await crew.app.teams.names() == ["desk", "desk-2"]


async def test_commands_that_call_a_model_meet_the_caps(crew):
    await crew.do("budget channel 1 tokens")
    for command in ("build Tasks", "try Hello"):
        assert "budget of 1 token for this channel" in await crew.read(command)


async def test_compare_replays_this_channels_questions_with_their_history(crew, model):
    model.script(obedient())
    assert "no draft" in await crew.read("compare")
    for text, thread, channel in [
        ("March?", "a", "general"),
        ("And April?", "a", "general"),
        ("march?", "b", "general"),
        ("Secret?", "c", "secret"),
    ]:
        await crew.ask(text, thread, channel=channel)
    await crew.edit("desk specialist helper", instructions="Say BETA.")
    posted, model.requests[:] = len(crew.chat.sent), []
    shown = await crew.read("compare")
    assert "2 recent questions" in shown and "Secret" not in shown + str(model.requests)
    assert shown.count("Live: \nALPHA\nDraft: \nBETA".replace(" \n", "\n")) == 2
    assert (
        "Route | helper | helper" in shown
        and "Tokens | 120 | 120" in shown
        and "Cost | $0.0001 | $0.0001" in shown
    )
    assert sum("April" in str(body) and "March" in str(body) for body in model.requests) == 2
    assert len(crew.chat.sent) == posted and (await crew.app.teams.live("desk")).number == 1
    assert (run := await crew.last_run()).input + run.output == 480


async def test_a_trial_acts_on_nothing_and_keeps_nothing(start, model, tmp_path):
    acted = []

    async def act(arguments, context):
        acted.append(arguments)

    async def draw(arguments, context):
        conversation = context.conversation
        await conversation.keep_file(file := describe_file("chart.png", "image/png", b"png"), b"png")
        state = await conversation.load_state("channel", "notes")
        assert await conversation.save_state("channel", "notes", b"changed", state.version)
        crew.app.resources.host.private(conversation.key("thread")).mkdir(parents=True)
        return Output(f"Saw {state.data.decode()}", files=[file])

    shape = {"type": "object"}
    tools = Toolbox(
        Tool("act", "Acts.", shape, dict, act, acts=True), Tool("draw", "Draws.", shape, dict, draw)
    )
    crew = await start(
        {"name": "desk", "specialists": {"helper": {"tools": ["scratch"]}}}, made={"scratch": tools}
    )
    await crew.app.store.states.save("channel:memory:general", "notes", b"stored", 0)
    model.script(call("act"), call("draw", when="trial run"), say("Done.", when="Saw stored"))
    shown = await crew.do("try desk Go")
    assert [part.data for part in shown.parts if isinstance(part, Upload)] == [b"png"] and not acted
    assert await crew.app.store.states.load("channel:memory:general", "notes") == (1, b"stored")
    assert not await crew.app.store.files.in_thread("memory:general:", "artifact")
    assert not list(tmp_path.glob(".threadcrew/cache/private/*"))


async def test_saved_cases_pass_and_fail(crew, model):
    model.script(obedient())
    assert "no cases" in await crew.read("eval")
    await crew.send(
        await crew.click(await crew.do("cases"), "Add a case"), question="Hi", route="helper", text="alpha"
    )
    assert "say what to expect" in text_of(await crew.send(await crew.do("cases add"), question="Nothing"))
    assert "1 of 1 case passed" in await crew.read("eval")
    await crew.edit("desk specialist helper", instructions="Say BETA.")
    assert "Hi | the answer lacks “alpha”" in await crew.read("eval desk")
    assert "1 of 1 case passed" in await crew.read("eval live")
    await crew.do("cases", files={"more.yaml": b"cases: [{question: Who, route: [], rows: [[1]]}]"})
    assert "Who | went to helper, not Prime; no query was run" in await crew.read("eval")
    id = (await crew.read("cases")).splitlines()[2].split(" | ")[0]
    await crew.click(await crew.do(f"cases delete {id}"), "Delete")
    assert "0 of 1 case passed" in await crew.read("eval")


async def test_eval_gives_the_shell_an_exit_code(tmp_path, model):
    model.script(obedient())
    write_install(tmp_path, DESK)
    for text, code, score in (("ALPHA", 0, "1 of 1"), ("BETA", 1, "0 of 1")):
        (tmp_path / "cases.yaml").write_text(f"cases: [{{question: Hi, text: {text}}}]")
        done = await threadcrew(tmp_path, "eval", "--file", "cases.yaml", "--channel", "slack:C1")
        assert done.code == code and score in done.out, done


async def test_a_queued_command_that_breaks_says_so(crew, monkeypatch):
    monkeypatch.delattr("bot.commands.trials.candidate")
    assert "Something broke on my side" in await crew.read("try Hello")
    assert (await crew.last_run()).code == "internal"


@pytest.mark.parametrize("missing", ["", "None", "Salesforce", "Scratch"])
async def test_build_asks_for_nothing_that_a_role_has_or_does_not_use(crew, model, missing):
    model.script(plan(summary="Tasks, in scratch tables.", missing=missing))
    reply = await crew.read("build Tasks")
    assert "Made the team" in reply and "operator" not in reply
