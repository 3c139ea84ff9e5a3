from contextlib import AsyncExitStack

import pytest

from adapters.discord import gateway
from harnesses.events import Output, Source
from harnesses.ids import new_id
from harnesses.rows import Result, pack
from harnesses.tools.base import Tool, Toolbox
from tests.support.discord import DiscordStage
from tests.support.install import running, write_install

TEAM = {"name": "desk", "specialists": {"analyst": {"instructions": "Count.", "tools": ["scratch"]}}}


async def count(arguments, context):
    result = Result(new_id(), ["n", "square"], 60)
    context.conversation.keep_result(result, pack([[n, n * n] for n in range(1, 61)]))
    return Output("60 rows", [Source("numbers", "all", kind="data")], result)


@pytest.fixture
def stage_options():
    """Parametrise this to change the server."""
    return {}


@pytest.fixture
async def stage(stage_options, monkeypatch, offline):
    monkeypatch.setattr(gateway, "IDENTIFY_SECONDS", 0)
    async with DiscordStage(**{"window": 0.2} | stage_options) as stage:
        monkeypatch.setenv("DISCORD_TOKEN", stage.env["DISCORD_TOKEN"])
        yield stage


@pytest.fixture
def start(tmp_path):
    """Runs the whole application on an adapter, with one specialist whose tool `count` gives 60 rows."""
    tools = {"scratch": Toolbox(Tool("count", "Counts.", {"type": "object"}, dict, count))}
    return lambda adapter, **settings: running(
        write_install(tmp_path, TEAM, **settings), adapter, resources=tools
    )


@pytest.fixture
async def app(stage, model, start):
    async with start(stage.adapter(), **stage.settings) as app:
        yield app


@pytest.fixture
async def adapter(stage):
    """Signed in and not listening, as on a worker."""
    async with AsyncExitStack() as stack:
        stack.push_async_callback((adapter := stage.adapter()).close)
        await adapter.open()
        yield adapter
