import pytest

from tests.support import program
from tests.support.sandbox import Thread, catalog_in

TIGHT = {"seconds": 2, "memory_mb": 128, "processes": 8, "tools": ["shell"]}


@pytest.fixture
async def catalog(tmp_path):
    program("bwrap")
    async with catalog_in(
        tmp_path, tight={"sandbox": TIGHT}, small={"sandbox": TIGHT | {"seconds": 60}}
    ) as found:
        yield found


@pytest.fixture
def thread(catalog, monkeypatch):
    """No spare sandbox is warmed: these tests draw no chart."""
    monkeypatch.setattr("harnesses.tools.sandbox.pool.Pool.warm", lambda _: None)
    return Thread(catalog, "python", "shell", "files")
