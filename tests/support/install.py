"""An installation in a temporary folder, run in this process or through the real command."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import yaml

from bot import settings
from bot.api import keys
from bot.app import open_app, open_database
from bot.listener import Listener
from bot.tasks import Tasks
from storage.store import Store
from tests.support import ROOT, free_port, until

HELPER = {"name": "desk", "specialists": {"helper": {"instructions": "Help."}}}


def write_install(folder, *teams, **values):
    """Write the settings and team files, and give the settings file. The default team is one toolless helper."""
    (folder / "teams").mkdir(parents=True, exist_ok=True)
    teams = teams or [HELPER]
    for team in teams:
        (folder / "teams" / f"{team['name']}.yaml").write_text(yaml.safe_dump(team, sort_keys=False))
    values = {"model": "gpt-5-mini", "default_team": teams[0]["name"], **values}
    (file := folder / "threadcrew.yaml").write_text(yaml.safe_dump(values))
    return file


@asynccontextmanager
async def running(file, *adapters, resources=None):
    """The application in this process, listening on the adapters, with no durable queue.

    `resources` are made in code; each needs a name in the settings, or a built-in one, to stand in for.
    """
    async with open_app(settings.load(file), print) as app:
        app.resources._made.update(resources or {})
        listening = Tasks()
        try:
            for adapter in adapters:
                await adapter.open()
                app.attach(adapter)
                listening.start(adapter.listen(Listener(app, adapter)))
                await until(lambda adapter=adapter: adapter.connected)
                await app.couriers[adapter.name].sweep()
            yield app
        finally:
            await listening.cancel()
            await app.tasks.cancel()
            for adapter in adapters:
                await adapter.close()


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


async def start(folder, *arguments, env=None, **options):
    env = os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "120"} | (env or {})
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    return await asyncio.create_subprocess_exec(*command, cwd=folder, env=env, **options)


async def threadcrew(folder, *arguments, stdin="", env=None):
    """Run the real command to its end."""
    pipe = asyncio.subprocess.PIPE
    process = await start(folder, *arguments, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
    out, err = await process.communicate(stdin.encode())
    return Done(process.returncode, out.decode(), err.decode())


@dataclass
class Server:
    process: asyncio.subprocess.Process
    url: str


@asynccontextmanager
async def serving(folder, env=None):
    """`threadcrew serve` as a real process, once it is ready. Its log is `serve.log` in the folder."""
    port = free_port()
    with open(folder / "serve.log", "ab") as log:
        process = await start(folder, "serve", "--port", port, env=env, stdout=log, stderr=log)
    server = Server(process, f"http://127.0.0.1:{port}")

    async def ready():
        assert process.returncode is None, (folder / "serve.log").read_text()
        try:
            async with aiohttp.request("GET", f"{server.url}/api/v1/ping") as response:
                return response.status == 200
        except aiohttp.ClientConnectionError:
            return False

    try:
        await until(ready, 90)
        yield server
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


class Client:
    """The HTTP API, as one key sees it."""

    def __init__(self, session, url, key):
        self.session, self.url, self.key = session, url, key

    def request(self, method, path, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.key}"} | (headers or {})
        return self.session.request(
            method, path if "://" in path else self.url + path, headers=headers, **options
        )

    async def call(self, method, path, **options):
        """The status, and the body as JSON where it is JSON."""
        async with self.request(method, path, **options) as response:
            body = await response.read()
        return response.status, json.loads(body) if response.content_type == "application/json" else body

    async def ask(self, question, team="desk", headers=None, **body):
        path = f"/api/v1/prediction/{team}"
        return await self.call("POST", path, json={"question": question, **body}, headers=headers)


async def read_events(response):
    """Server-sent events, as pairs of name and data."""
    async for line in response.content:
        if line.startswith(b"event: "):
            yield line[7:].strip().decode(), json.loads((await response.content.readline())[6:])


async def add_key(store, name, teams=None, per_hour=0):
    await store.keys.add(name, keys.digest(key := keys.new_key()), teams, per_hour)
    return key


@asynccontextmanager
async def stored(file):
    """An installation's stores, beside any server that runs on it."""
    async with open_database(settings.load(file)) as db:
        yield Store(db)
