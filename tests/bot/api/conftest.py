from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from bot.api.app import build_api
from bot.server.health import Health
from bot.server.metrics import Metrics
from tests.support.install import Client, add_key, running, write_install


class Api:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack

    async def start(self, *teams, resources_in_code=None, **settings):
        """The API of an installation in this process, and a client for the key `app`."""
        file = write_install(self._folder, *teams, **settings)
        self.app = await self._stack.enter_async_context(running(file, resources=resources_in_code))
        health = Health()
        health.probes = {"database": lambda: True}
        runner = web.AppRunner(
            build_api(self.app, health, Metrics(self.app, health).render), handler_cancellation=True
        )
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        self._session = await self._stack.enter_async_context(aiohttp.ClientSession())
        return await self.client("app")

    async def client(self, name, **limits):
        return Client(self._session, self.url, await add_key(self.app.store, name, **limits))


@pytest.fixture
async def api(tmp_path, model):
    async with AsyncExitStack() as stack:
        yield Api(tmp_path, stack)
