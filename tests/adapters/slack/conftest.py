import asyncio

import pytest

from adapters.inbound import Place
from adapters.outbound import Post
from tests.support import until
from tests.support.install import running, write_install
from tests.support.slack import SlackStage
from tests.support.slack.workspace import TEAM


@pytest.fixture
async def stage(monkeypatch, offline):
    async with SlackStage(speed=100) as stage:
        for name, value in stage.env.items():
            monkeypatch.setenv(name, value)
        yield stage
        assert stage.rate_limited == 0


@pytest.fixture
async def app(stage, model, tmp_path):
    """The whole application, on the stage."""
    async with running(write_install(tmp_path, **stage.settings), stage.adapter()) as app:
        yield app


@pytest.fixture
async def slack(stage):
    """The adapter alone, signed in and not listening."""
    await (adapter := stage.adapter()).open()
    yield adapter
    await adapter.close()


@pytest.fixture
async def said(stage):
    """A question that was asked while nobody listened."""
    return await stage.say("A question")


@pytest.fixture
def place(stage, said):
    return Place("slack", said.channel, said.thread, TEAM, asker=stage.person_id("member"), message=said.id)


class Recorder:
    """A listener that keeps what it hears, and gives each command the next of its `responses`."""

    def __init__(self):
        self.messages, self.commands_given, self.reactions, self.responses = [], [], [], []
        self.connections = 0
        self.gate = asyncio.Event()
        self.gate.set()

    async def on_message(self, message):
        self.messages.append(message)
        await self.gate.wait()

    async def on_command(self, command):
        self.commands_given.append(command)
        await self.gate.wait()
        response = self.responses.pop(0) if self.responses else None
        if isinstance(response, Exception):
            raise response
        return response

    async def on_reaction(self, reaction):
        self.reactions.append(reaction)

    async def on_connected(self):
        self.connections += 1

    async def home(self, place):
        return self.responses.pop(0) if self.responses else Post.of("Home")

    async def message(self, said):
        return await until(lambda: next((m for m in self.messages if m.place.message == said.id), None))


@pytest.fixture
async def heard(slack):
    recorder = Recorder()
    recorder.task = asyncio.create_task(slack.listen(recorder))
    await until(lambda: recorder.connections)
    yield recorder
    recorder.task.cancel()
    await asyncio.wait([recorder.task])
