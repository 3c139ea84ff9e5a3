import os

import pytest
from hypothesis import settings

from tests.support.model import ScriptedModel

settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test may reach a real service with the developer's own keys or state."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "SLACK_", "DISCORD_", "THREADCREW_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")


@pytest.fixture
async def model(monkeypatch, offline):
    """The provider. The test fails if it gets a call that was not scripted, or leaves a step unused."""
    async with ScriptedModel() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
        server.verify()
