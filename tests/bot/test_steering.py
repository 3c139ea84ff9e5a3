"""What people write while a run is going is never lost, and never handled twice."""

import asyncio
from contextlib import asynccontextmanager

from harnesses.events import Output
from harnesses.tools.base import Tool, Toolbox
from tests.support import until
from tests.support.in_order import InOrder
from tests.support.install import running, write_install
from tests.support.memory_platform import MemoryPlatform
from tests.support.model import call, calls, say, text_of

LOOKER = {"summary": "Looks.", "tools": ["scratch"]}
ONE = {"name": "desk", "specialists": {"helper": LOOKER}}
TWO = {"name": "desk", "specialists": {"north": LOOKER, "south": LOOKER | {"tools": ["scratch"]}}}
RECEIVED = "Received. I added this"


class Chat(MemoryPlatform):
    def __init__(self):
        super().__init__()
        self.looking, self.go = 0, asyncio.Event()

    async def look(self, arguments, context):
        self.looking += 1
        await self.go.wait()
        return Output("Looked.")

    @asynccontextmanager
    async def up(self, folder, team):
        tools = {"scratch": Toolbox(Tool("look", "Looks.", {"type": "object"}, dict, self.look))}
        async with running(write_install(folder, team), self, resources=tools) as app:
            app.queue = InOrder(app)
            yield app


def heard(model, text):
    """How often each request to the model held the text."""
    return [text_of(body).count(text) for body in model.requests]


async def test_the_askers_correction_is_read_at_the_tool_boundary_and_others_wait(tmp_path, model):
    model.script(call("look"), call("look"), say("April: 5."), say("Hello, Bob."))
    async with (chat := Chat()).up(tmp_path, ONE) as app:
        await chat.say("Sales in March?")
        await until(lambda: chat.looking)
        correction = await chat.say("I meant last month", addressed=False)
        await chat.listener.on_message(correction)
        await chat.say("Greet me", who="bob")
        chat.go.set()
        await app.tasks.wait()
    assert heard(model, "I meant last month") == [0, 1, 1, 1]
    assert heard(model, "Greet me") == [0, 0, 0, 1]
    assert [chat.text().count(text) for text in (RECEIVED, "April: 5.", "Hello, Bob.")] == [1, 1, 1]


async def test_every_agent_at_work_reads_it(tmp_path, model):
    model.script(
        calls(("north", {"task": "n"}), ("south", {"task": "s"})),
        call("look", times=2),
        say("Part.", when="in euros", times=2),
        say("Whole.", when="in euros"),
    )
    async with (chat := Chat()).up(tmp_path, TWO) as app:
        await chat.say("Sales?")
        await until(lambda: chat.looking == 2)
        await chat.say("in euros", addressed=False)
        chat.go.set()
        await app.tasks.wait()
    assert chat.text().count(RECEIVED) == 1 and "Whole." in chat.text()


async def test_one_that_comes_after_the_last_boundary_is_still_answered(tmp_path, model):
    model.script(say("March: 4.", gate=(gate := asyncio.Event())), say("April: 5.", when="I meant April"))
    async with (chat := Chat()).up(tmp_path, ONE) as app:
        await chat.say("Sales in March?")
        await until(lambda: model.requests)
        await chat.say("I meant April", addressed=False)
        gate.set()
        await app.tasks.wait()
    assert heard(model, "I meant April") == [0, 1] and chat.text().count("April: 5.") == 1


async def test_a_correction_survives_a_crash_and_is_read_once(tmp_path, model):
    model.script(call("look"), say("never", gate=asyncio.Event()), say("April: 5."))
    async with (chat := Chat()).up(tmp_path, ONE) as app:
        await chat.say("Sales in March?")
        await until(lambda: chat.looking)
        await chat.say("I meant April", addressed=False)
        chat.go.set()
        await until(lambda: len(model.requests) == 2)
    async with chat.up(tmp_path, ONE) as app:
        for run in await app.store.runs.open_in(chat.place().thread_id):
            app.queue.wake(run.id)
        await app.tasks.wait()
    assert heard(model, "I meant April") == [0, 1, 1]
    assert [chat.text().count(text) for text in (RECEIVED, "April: 5.")] == [1, 1]
