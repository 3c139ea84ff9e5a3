"""An installation of real `serve` processes that can be killed, beside platforms and a model that outlive them."""

import asyncio
import json
import re
import signal
from contextlib import AsyncExitStack

import aiohttp

from tests.support import free_port, until
from tests.support.install import start, stored, write_install
from tests.support.model import text_of


def text_in(stage, said):
    return "\n".join(seen.text for seen in stage.thread(said))


def asked(model, text):
    """How many requests to the model held this text."""
    return sum(text in text_of(body) for body in model.requests)


class Worker:
    def __init__(self, process, port, log):
        self.process, self.url, self._log = process, f"http://127.0.0.1:{port}", log

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, event):
        lines = [json.loads(line) for line in self.log.splitlines() if line.endswith("}")]
        return [line for line in lines if line["event"] == event]

    async def ping(self):
        """The status code and the headers; 0 while nothing listens."""
        try:
            async with aiohttp.request("GET", f"{self.url}/api/v1/ping") as response:
                return response.status, response.headers
        except aiohttp.ClientConnectionError:
            return 0, {}

    async def is_down(self):
        return (await self.ping())[0] == 503

    async def metric(self, name):
        async with aiohttp.request("GET", f"{self.url}/metrics") as response:
            return float(re.search(rf"^{name} (.+)", await response.text(), re.M)[1])

    async def ready(self):
        async def is_ready():
            assert self.process.returncode is None, self.log
            return (await self.ping())[0] == 200

        await until(is_ready, 150)
        return self

    async def end(self, how=signal.SIGKILL):
        if self.process.returncode is None:
            self.process.send_signal(how)
        return await self.process.wait()


class Fleet(AsyncExitStack):
    """`stages` are entered with it."""

    def __init__(self, folder, *stages, teams=(), env=None, **settings):
        super().__init__()
        self.folder, self.stages, self.workers = folder, stages, []
        self._teams, self._settings, self._env = teams, settings, dict(env or {})

    async def __aenter__(self):
        for stage in self.stages:
            await self.enter_async_context(stage)
            self._settings = stage.settings | self._settings
            self._env |= stage.env
        self.file = write_install(self.folder, *self._teams, **self._settings)
        self.store = await self.enter_async_context(stored(self.file))
        return self

    async def launch(self, env=None, **options):
        """One more worker, which may not be ready yet."""
        port, log = free_port(), self.folder / f"worker-{len(self.workers)}.log"
        pipe = asyncio.subprocess.PIPE  # a limit on the size of its files must not reach its log
        process = await start(
            self.folder, "serve", "--port", port, env=self._env | (env or {}), stderr=pipe, **options
        )
        log.touch()
        copying = asyncio.create_task(_copy(process.stderr, log))
        self.workers.append(worker := Worker(process, port, log))
        self.callback(copying.cancel)
        self.push_async_callback(worker.end)
        return worker

    async def start(self, env=None, **options):
        return await (await self.launch(env, **options)).ready()

    @property
    def living(self):
        return [worker for worker in self.workers if worker.process.returncode is None]

    async def holder(self, lease):
        """The living worker that holds a lease, if any."""
        held = {row.name: row.holder for row in await self.store.leases.all() if row.live}
        return next((w for w in self.living if f"-{w.process.pid}-" in held.get(lease, "")), None)

    async def listening(self):
        """Until each platform has been listened to, as a later worker can tell from its lease."""

        async def marked():
            marks = {row.name for row in await self.store.leases.all() if row.mark}
            return marks >= {f"platform:{stage.name}" for stage in self.stages}

        await until(marked, 60)

    async def settled(self, seconds=60):
        """Until every run is over, or waits for a person, and every reply is whole."""

        async def nothing_left():
            return not (await self.store.runs.load())[0] and not await self.store.deliveries.backlog()

        await until(nothing_left, seconds)


async def _copy(stream, path):
    with open(path, "ab", buffering=0) as file:
        while data := await stream.read(1 << 16):
            file.write(data)
