from contextlib import AsyncExitStack

import pytest

from tests.support.discord import DiscordStage
from tests.support.install import running, write_install
from tests.support.slack import SlackStage
from tests.support.terminal import TerminalStage

STAGES = {
    "slack": lambda folder: SlackStage(),
    "discord": lambda folder: DiscordStage(window=0.2),
    "terminal": TerminalStage,
}


@pytest.fixture
async def stage(request, tmp_path, monkeypatch):
    monkeypatch.setattr("adapters.discord.gateway.IDENTIFY_SECONDS", 0)
    async with STAGES[request.param](tmp_path) as stage:
        for name, value in stage.env.items():
            monkeypatch.setenv(name, value)
        yield stage


@pytest.fixture
async def start(stage, model, tmp_path):
    """Starts the bot on the stage, after ending the one that was started before."""
    async with AsyncExitStack() as stack:

        async def start(*teams, **settings):
            await stack.aclose()
            file = write_install(tmp_path, *teams, **stage.settings | settings)
            stage.app = await stack.enter_async_context(running(file, stage.adapter()))
            return stage.app

        yield start
