"""Memory crosses threads within its scope, and never leaves it."""

import asyncio
import math
import re
from dataclasses import replace

import pytest

from adapters.inbound import Message
from harnesses import Crew, Turn, memory
from harnesses.sessions import Place, Session, SharedStates
from tests.support import program, until
from tests.support.engine import TWO, last, take
from tests.support.install import running, write_install
from tests.support.memory_platform import MemoryPlatform
from tests.support.model import call, calls, fail, say, text_of

ONE = {"a": {}}


class Office:
    def __init__(self, **kept):
        self.memory, self.states = kept, SharedStates()

    def thread(self, channel="general", person="ann"):
        session = Session("desk", "named", self.states)
        session.places["run"] = Place(channel, person)
        session.enter("run")
        return session

    async def ask(self, channel="general", person="ann", audience="everyone", question="Go", team=ONE):
        turn = Turn(question, conversation=self.thread(channel, person), audience=audience)
        return await take(team, turn, memory=self.memory)

    def stored(self):
        return [item for state in self.states._states.values() for item in memory.items(state.data)]


def remember(note="Ann likes tea"):
    return call("remember", {"note": note}), say("Noted.")


PLACES = [("general", "ann"), ("general", "bob"), ("random", "ann"), ("random", "bob")]


@pytest.mark.parametrize(
    ("scope", "audience", "known"),
    [
        ("team", "everyone", [True, True, True, True]),
        ("channel", "everyone", [True, True, False, False]),
        ("person", "everyone", [True, False, True, False]),
        ("team", "channel", [True, True, False, False]),
        ("channel", "channel", [True, True, False, False]),
        ("person", "channel", [True, False, False, False]),
        *[(scope, "thread", [False] * 4) for scope in ("team", "channel", "person")],
    ],
)
async def test_who_hears_of_a_note_or_file(model, scope, audience, known):
    office = Office(notes=scope, folders={"files": scope})
    writes = ("remember", {"note": "Ann likes tea"}), ("write_memory", {"path": "files/plan.md", "text": "x"})
    model.script(calls(*writes), say("Ok.", times=math.inf))
    await office.ask(audience=audience)
    for place, knows in zip(PLACES, known, strict=True):
        for reader in ("everyone", "channel", "thread"):
            await office.ask(*place, reader)
            prompt = text_of(model.requests[-1])
            assert ("likes tea" in prompt, "plan.md" in prompt) == (knows, knows)


async def test_prime_can_have_a_note_kept_and_answers_from_it(model):
    office = Office(notes="person")
    model.script(call("memory", {"task": "Remember it."}), *remember(), say("Tea.", when="Ann likes tea"))
    await office.ask(team=TWO)
    assert (await office.ask(team=TWO)).text == "Tea."


async def test_a_note_can_be_forgotten_from_a_private_place(model):
    office = Office(notes="person")
    model.script(*remember())
    await office.ask()
    model.script(call("forget", {"id": office.stored()[0].name}), say("Gone."))
    await office.ask("dm", audience="channel")
    assert re.search(r"\[\w{8}\] Ann likes tea", text_of(model.requests[2])) and not office.stored()


async def test_a_run_reads_its_own_writes_but_keeps_none_if_it_fails(model):
    office = Office(folders={"files": "team"})
    model.script(
        call("write_memory", {"path": "files/a", "text": "draft"}),
        call("read_memory", {"path": "files/a"}),
        fail(400, when=lambda body: last(body) == "draft"),
        say("It failed."),
    )
    assert "Nothing was saved to memory" in (await office.ask()).notes[0]
    assert not office.stored()


async def test_concurrent_commits_lose_nothing(model, tmp_path):
    gate = asyncio.Event()
    for n in range(4):
        writes = (
            ("remember", {"note": f"note {n}"}),
            ("write_memory", {"path": "files/a", "text": f"text {n}"}),
        )
        model.script(calls(*writes, when=lambda body: body["messages"][-1]["role"] == "user"))
    model.script(say("Ok.", gate=gate, times=4))
    team = {"name": "desk", "specialists": ONE, "memory": {"notes": "team", "folders": {"files": "team"}}}
    async with Crew(team, home=tmp_path) as crew:
        runs = asyncio.gather(*(crew.run("Go", session=str(n)) for n in range(1, 5)))
        await until(lambda: len(model.requests) == 8)
        gate.set()
        await runs
    shelves = [path.read_bytes().partition(b"\n")[2] for path in (tmp_path / "states").glob("?" * 64)]
    kept = {item.text for shelf in shelves for item in memory.items(shelf)}
    assert kept == {f"{kind} {n}" for kind in ("note", "text") for n in range(4)}
    model.script(say("Yes.", when="note 3"))
    async with Crew(team, home=tmp_path) as later:
        assert (await later.run("Still there?")).text == "Yes."


async def test_a_failed_commit_is_told_to_the_host_and_can_be_made_later(model, monkeypatch, caplog):
    async def full(*_):
        raise OSError("disk full")

    model.script(*remember(), say("Tea.", when="likes tea"))
    async with Crew({"name": "desk", "specialists": ONE, "memory": {"notes": "team"}}) as crew:
        with monkeypatch.context() as patch:
            patch.setattr(SharedStates, "save", full)
            result = await crew.run("Go", session="a")
        assert (
            result.status == "succeeded"
            and "could not be saved" in result.notes[0]
            and "disk full" in caplog.text
        )
        await crew.save_memory(result)
        await crew.save_memory(result)
        await crew.run("Go")
    assert text_of(model.requests[-1]).count("likes tea") == 1


async def test_in_chat_a_note_crosses_channels_unless_it_was_made_in_private(model, tmp_path):
    model.script(*remember("public fact"), *remember("private fact"), say("Ok.", times=2))
    team = {"name": "desk", "specialists": ONE, "memory": {"notes": "team"}}
    async with running(write_install(tmp_path, team), chat := MemoryPlatform()) as app:
        for n, (channel, who) in enumerate(
            [("general", "ann"), ("dm", "ann"), ("random", "bob"), ("dm", "ann")]
        ):
            place = replace(
                chat.place(f"t{n}", who, channel), audience="channel" if channel == "dm" else "everyone"
            )
            await chat.listener.on_message(Message(f"memory:{n}", place, "Go", True))
            await app.tasks.wait()
    elsewhere, same_dm = map(text_of, model.requests[-2:])
    assert "public fact" in elsewhere and "private fact" not in elsewhere
    assert "public fact" in same_dm and "private fact" in same_dm


async def test_what_is_kept_of_one_person_can_be_erased(model):
    office = Office(notes="team")
    for person in ("ann", "bob"):
        model.script(*remember(f"{person} likes tea"))
        await office.ask(person=person)
    [state] = office.states._states.values()
    ann = office.thread().key("person")
    assert [item.text for item in memory.items(memory.without(state.data, ann))] == ["bob likes tea"]
    assert memory.without(state.data, ann, ["other"]) == memory.without(state.data, ann, []) == state.data


async def test_bad_writes_are_refused(model):
    office = Office(notes="team", folders={"files": "team"})
    model.script(
        calls(
            ("remember", {"note": "x" * 501}),
            ("forget", {"id": "nosuch"}),
            ("write_memory", {"path": "other/a", "text": "x"}),
            ("write_memory", {"path": "files/a", "text": "x" * 1_000_001}),
        ),
        say("Sorry."),
    )
    report = await office.ask()
    assert {one.status for one in report.agents["a"].calls.values()} == {"failed"} and not office.stored()


async def test_code_works_on_lasting_folders_and_sees_only_its_own_askers(model):
    program("bwrap")
    team = {
        "name": "desk",
        "specialists": {"a": {"tools": ["shell"]}},
        "memory": {"folders": {"my": "person"}},
    }

    async def run(person, session, *commands):
        steps = [call("shell", {"command": command}) for command in commands]
        model.script(*steps, say(last))
        return await crew.run("Go", person=person, session=session)

    async with Crew(team) as crew:
        await run("ann", "one", "cd /memory/my; mkdir d; echo 1 > d/a; touch b", "echo 2 >> /memory/my/d/a")
        assert "Text files in /memory/my/ last" in text_of(model.requests[0])
        assert (await run("bob", "one", "find /memory")).text == "/memory\n/memory/my"
        refused = await run("ann", "two", r"cd /memory/my; rm d/a; printf '\xff' > c")
        assert refused.notes == ["The changes in /memory were not kept. It holds only UTF-8 text."]
        assert "100 files" in (await run("ann", "two", "cd /memory/my; seq 101 | split -l1")).text
        assert (await run("ann", "two", "cat /memory/my/d/a; rm -r /memory/my/d")).text == "1\n2"
        assert (await run("ann", "one", "find /memory")).text == "/memory\n/memory/my"
