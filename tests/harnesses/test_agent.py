"""A specialist's loop: gates, limits, stopping, steering and resuming."""

import asyncio
import itertools
import math

import pytest

from harnesses import Context, Decision, Limits, LocalSupervisor, ToolError, Turn, tool
from harnesses.conversation import MemoryConversation
from harnesses.run import Waiting
from harnesses.together import together
from harnesses.tools.base import Toolbox
from harnesses.worker import Worker
from tests.support import until
from tests.support.engine import TWO, Crash, Crashing, last, take
from tests.support.model import call, calls, say, text_of, tool_names

ONE = {"a": {"tools": ["t"]}}


def look(n: int = 0):
    return f"saw {n}"


class Boss(LocalSupervisor):
    def __init__(self, decision=None):
        super().__init__()
        self.decision, self.reads = decision, 0

    async def approve(self, call):
        return self.decision

    async def corrections(self):
        self.reads += 1
        return await super().corrections()


async def test_each_bad_call_goes_back_with_its_cause_and_no_secret(model):
    def look(n: int):
        raise OSError("/secret/path")

    model.script(
        calls(("look", '{"n": '), ("look", {"n": "x"}), ("other", {}), ("look", {"n": 1})), say("Sorry.")
    )
    report = await take(ONE, resources={"t": look})
    told = [message["content"] for message in model.requests[1]["messages"][-4:]]
    for text, cause in zip(
        told, ["valid JSON", "n: Input should", "no tool named other", "(OSError)"], strict=True
    ):
        assert cause in text and "secret" not in text
    assert report.status == "succeeded"


async def test_what_json_cannot_hold_does_not_break_the_log(model):
    def look():
        return "caf\udce9"

    model.script(
        calls(("look", {}), ("look", '{"n":' + "[" * 300 + "]" * 300 + "}")), say("Ok.", when="64 deep")
    )
    report = await take(ONE, Turn("Go", conversation=Crashing(0)), resources={"t": look})
    assert report.agents["a"].calls[0, 0].output.text == "caf?"


async def test_a_closed_resource_is_not_offered(model):
    model.script(say("I cannot.", when="t is not open"))
    report = await take(ONE, Turn("Go", closed=frozenset("t")), resources={"t": look})
    assert not tool_names(model.requests[0]) and "not open" in report.notes[0]


async def test_tools_of_one_name_from_two_kinds_are_both_offered(model):
    class Other(Toolbox):
        pass

    model.script(say("Fine."))
    await take({"a": {"tools": ["t", "u"]}}, resources={"t": look, "u": Other(tool(look))})
    assert tool_names(model.requests[0]) == ["look", "u_look"]


async def test_the_last_step_answers_with_what_it_has(model):
    model.script(call("look", times=2), say("Half of it.", when="no more tools"))
    report = await take(ONE, resources={"t": look}, limits=Limits(steps=3))
    assert (report.status, report.text) == ("completed_with_errors", "Half of it.")
    assert report.notes == ["a: It reached its limit of 3 steps."]
    assert model.requests[-1]["tool_choice"] == "none"


async def test_repeating_one_failing_call_ends_the_loop(model):
    def look():
        raise ToolError("Down.")

    model.script(call("look", times=3), say("It is down.", when="no more tools"))
    report = await take(ONE, resources={"t": look})
    assert report.text == "It is down." and "same look call failed 3 times" in report.error


async def test_an_answer_cut_off_by_the_model_is_kept_and_flagged(model):
    model.script(say("It is 4", finish="length"), say("", finish="length"))
    report = await take(TWO)
    assert (report.status, report.text) == ("completed_with_errors", "It is 4")
    assert "cut off" in report.notes[0]
    assert (await take(TWO)).status == "failed"


async def test_the_token_limit_keeps_finished_answers(model):
    model.script(
        calls(("analyst", {"task": "x"}), ("writer", {"task": "y" * 2000, "after": ["analyst"]})), say("42.")
    )
    report = await take(TWO, limits=Limits(tokens=420))
    assert (report.status, report.code, report.text) == (
        "completed_with_errors",
        "limit_reached",
        "**analyst**\n42.",
    )


async def test_the_time_limit_keeps_the_text_so_far(model, monkeypatch):
    clocks, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: clocks.append(timeout(seconds)) or clocks[-1])

    def expire(event):
        if event.kind == "partial" and event.text:
            clocks[0].reschedule(0)

    model.script(say("First second", gap=60))
    report = await take({"a": {}}, Turn("Go", watched=True, on_event=expire))
    assert (report.status, report.code, report.text) == ("completed_with_errors", "timeout", "First")


async def test_stop_ends_every_call_before_the_ending_and_owns_up_to_a_write(model):
    boss, running = Boss(Decision(True)), set()

    async def send(n: int):
        running.add(n)
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            running.remove(n)

    model.script(calls(("send", {"n": 1}), ("send", {"n": 2})))
    turn = asyncio.create_task(take(ONE, Turn("Go", supervisor=boss), resources={"t": tool(send, acts=True)}))
    await until(lambda: len(running) == 2)
    boss.stop()
    report = await turn
    assert (report.status, running, report.agents["a"].status) == ("cancelled", set(), "stopped")
    assert report.notes == ["The run ended while send was running, so its outcome is unknown."]


@pytest.mark.parametrize(("error", "finished"), [(Waiting, True), (OSError, False)])
async def test_only_waiting_lets_the_other_jobs_finish(error, finished):
    done = []

    async def slow():
        for _ in range(20):
            await asyncio.sleep(0)
        done.append(True)

    async def broken():
        raise error

    before = asyncio.all_tasks()
    with pytest.raises(error):
        await together([slow(), broken()])
    assert bool(done) == finished and asyncio.all_tasks() == before


async def test_a_write_waits_for_a_person_then_runs_once(model):
    sent = []

    def send(to: str):
        sent.append(to)

    model.script(call("send", {"to": "Ann"}), say("Sent."))
    turn, resources = Turn("Go", supervisor=Boss()), {"t": tool(send, acts=True)}
    assert ((await take(ONE, turn, resources=resources)).status, sent) == ("waiting", [])
    turn.supervisor = Boss(Decision(True))
    for _ in range(2):
        assert ((await take(ONE, turn, resources=resources)).text, sent) == ("Sent.", ["Ann"])


async def test_a_write_is_denied_unless_someone_approves(model):
    model.script(call("look"), say("Not allowed.", when="denied and did not run. Nobody"))
    report = await take(ONE, resources={"t": tool(look, acts=True)})
    assert report.agents["a"].calls[0, 0].status == "denied"


class Reviewed(Toolbox):
    @classmethod
    async def review(cls, answer, context):
        return [f"Checked {answer}"]


async def test_a_crash_at_any_commit_repeats_no_call_and_skips_no_review(model):
    team = {
        "lead": {"profile": "delegating", "subagents": {"helper": {"tools": ["t"], "instructions": "HELP"}}},
        "writer": {"instructions": "WRITE"},
    }
    ran = []

    def send(context: Context):
        ran.append(context.path)

    resources = {"t": Reviewed(tool(send, acts=True))}
    for dies_at in itertools.count(1):
        ran.clear()
        model.script(
            calls(("lead", {"task": "x"}), ("writer", {"task": "y", "after": ["lead"]})),
            call("delegate", {"agent": "helper", "task": "z"}),
            call("send", when="HELP"),
            say("Helped.", when="HELP"),
            say("Led.", when="Helped."),
            say("Written.", when="WRITE"),
            say("Done.", when="Written."),
        )
        turn = Turn("Go", conversation=Crashing(dies_at), supervisor=Boss(Decision(True)))
        try:
            await take(team, turn, resources=resources)
            break
        except Crash:
            report = await take(team, turn, resources=resources)
        model.verify()
        assert (report.text, report.usage.input, report.notes[-1]) == ("Done.", 700, "Checked Done.")
        assert ran == ["lead/helper"] or (not ran and "outcome is unknown" in report.notes[0])
    assert dies_at > 10


async def test_a_correction_is_read_at_the_next_tool_boundary_and_once(model):
    boss, conversation = Boss(), MemoryConversation()

    def look():
        boss.reads or boss.correct("in euros")

    model.script(call("look", times=2), say("€4."))
    report = await take(ONE, Turn("Go", conversation=conversation, supervisor=boss), resources={"t": look})
    assert last(model.requests[1]) == "The person adds: in euros"
    assert (text_of(model.requests[2]).count("in euros"), report.corrections, boss.reads) == (1, 1, 2)
    assert conversation.exchanges[0].question == "Go\nin euros"


async def test_a_turn_with_no_tool_boundary_consumes_no_correction(model):
    model.script(call("writer", {"task": "x"}), say("Done."))
    await take(TWO, Turn("Go", supervisor=(boss := Boss())))
    assert boss.reads == 0


async def test_a_correction_that_one_agent_consumed_reaches_later_agents_and_the_handoff(model):
    boss = Boss()
    boss.correct("in euros")
    model.script(
        calls(("a", {"task": "x"}), ("b", {"task": "y", "after": ["a"]})),
        call("look"),
        say("Fine.", when="in euros", times=3),
    )
    assert (await take(ONE | {"b": {}}, Turn("Go", supervisor=boss), resources={"t": look})).text == "Fine."
    assert last(model.requests[-1]) == "The person adds: in euros"


class Coder(Worker):
    async def work(self, job):
        return f"{job.task} with {list(job.tools)} for {job.context.path}"

    def label(self, model):
        return "coder"


async def test_a_worker_takes_the_place_of_the_loop(model):
    report = await take({"a": {"agent": "c", "tools": ["t"]}}, resources={"c": Coder(), "t": look})
    assert (report.text, report.agents["a"].model) == ("Go with ['look'] for a", "coder")


@pytest.mark.parametrize(
    ("agent", "closed", "error"),
    [
        ({"agent": "c"}, "c", "not open"),
        ({"agent": "t"}, "", "not a coding"),
        ({"tools": ["c"]}, "", "is a coding"),
    ],
)
async def test_a_worker_that_is_fenced_or_misplaced_fails(model, agent, closed, error):
    model.script(say("It failed.", times=math.inf))
    report = await take(
        {"a": agent}, Turn("Go", closed=frozenset(closed)), resources={"c": Coder(), "t": look}
    )
    assert error in report.agents["a"].error
