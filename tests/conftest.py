import os
import socket

import pytest
import structlog
from hypothesis import settings

from tests.support.model import ScriptedModel
from tests.support.postgres import Postgres

settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
structlog.configure(
    [structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)]
)


@pytest.fixture(scope="session")
def closed_port():
    """A port of our own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def offline(monkeypatch, closed_port):
    """No test may reach a real service with the developer's own keys or state."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "SLACK_", "DISCORD_", "THREADCREW_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed_port}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")


@pytest.fixture
async def model(monkeypatch, offline):
    """The provider. The test fails if it gets a call that was not scripted, or leaves a step unused."""
    async with ScriptedModel() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
        server.verify()


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of a new, empty database, as its superuser."""
    return postgres_server.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch, offline, tmp_path):
    """Run a test on each database. Installations find it through THREADCREW_DATABASE_URL."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    monkeypatch.setenv("THREADCREW_DATABASE_URL", url := request.getfixturevalue("postgres"))
    return url
