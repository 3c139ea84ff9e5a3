from contextlib import AsyncExitStack

import pytest

from tests.support.admin import DESK, Crew
from tests.support.install import running, write_install
from tests.support.memory_platform import MemoryPlatform


@pytest.fixture
async def start(tmp_path, model):
    """Starts an application. Each shares the folder and the database, as another process would."""
    async with AsyncExitStack() as stack:

        async def start(*teams, made=None, **settings):
            file = write_install(tmp_path, *(teams or [DESK]), **settings)
            app = await stack.enter_async_context(running(file, chat := MemoryPlatform(), resources=made))
            return Crew(app, chat)

        yield start


@pytest.fixture
async def crew(start):
    return await start()
