"""Real OpenCode, in a sandbox with its proxy on, driven by the scripted model through the gateway."""

import asyncio

import pytest
from aiohttp import web

from harnesses.coding import proxy
from tests.support import program, until
from tests.support.discord import DiscordStage
from tests.support.in_order import InOrder
from tests.support.install import running, serving, write_install
from tests.support.model import call, say, text_of
from tests.support.sandbox import npm_program
from tests.support.slack import SlackStage

pytestmark = pytest.mark.timeout(300)

TEAM = {"name": "desk", "specialists": {"dev": {"agent": "coder"}}}
PROGRAM = "def greet(name):\n    return f'Hello, {name}!'\n"
TEST = """import unittest, greet
class Greeting(unittest.TestCase):
    def test_name(self):
        self.assertEqual(greet.greet('Ann'), 'Hello, Ann!')
"""


def install(folder, host, **settings):
    program("bwrap")
    program("tinyproxy")
    coder = {"preset": "opencode", "command": [npm_program("opencode", "opencode"), "acp"], "hosts": [host]}
    return write_install(folder, TEAM, resources={"coder": {"agent": coder}}, **settings)


@pytest.fixture
async def site():
    """The one allowed host."""

    async def greet(request):
        return web.Response(text="from the site")

    await (runner := web.ServerRunner(web.Server(greet))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"127.0.0.1:{runner.addresses[0][1]}"
    await runner.cleanup()


def write(name, text):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return call("apply_patch", {"patchText": f"*** Begin Patch\n*** Add File: {name}\n{lines}*** End Patch"})


def bash(command, **options):
    return call("bash", {"command": command, "description": "Run it"}, **options)


def script_a_greeter(model):
    model.script(
        write("greet.py", PROGRAM),
        write("test_greet.py", TEST),
        bash("python -m unittest && cp greet.py /output"),
        say("Its test passes.", when=lambda body: "Ran 1 test" in (t := text_of(body)) and "\nOK" in t),
    )


async def greeter_arrives(stage, said):
    await stage.shown(said, "Its test passes.", 240)
    files = await until(lambda: [seen.files for seen in stage.thread(said) if seen.files])
    assert files == [{"greet.py": PROGRAM.encode()}]


async def test_on_discord_it_writes_a_program_runs_its_test_and_returns_the_file(tmp_path, model, site):
    script_a_greeter(model)
    async with DiscordStage(window=0.2) as stage:
        install(tmp_path, site, **stage.settings)
        async with serving(tmp_path, stage.env):
            await greeter_arrives(stage, said := await stage.say("Write a small greeter and test it"))
            await stage.shown(said, "400 in (160 cached) · 80 out")


async def test_on_slack_it_does_so_after_a_correction_and_a_budget_stops_its_follow_up(
    tmp_path, model, site, monkeypatch
):
    """In one test, since each start of OpenCode costs seconds."""
    corrected, capped, asked, copy = asyncio.Event(), asyncio.Event(), [], proxy._copy

    async def overhear(reader, writer):
        writer.write(line := await reader.readline())
        asked.append(line.decode().split()[:2])
        await copy(reader, writer)

    monkeypatch.setattr(proxy, "_copy", overhear)
    fetch = f"import urllib.request as u; print(u.urlopen('http://{site}/').read())"
    model.script(bash(f'no_proxy= NO_PROXY= python -c "{fetch}"', gate=corrected))
    script_a_greeter(model)
    model.script(bash("true", when="from the site", gate=capped))  # only the continued session knows that
    async with SlackStage() as stage:
        for name, value in stage.env.items():
            monkeypatch.setenv(name, value)
        async with running(install(tmp_path, site, **stage.settings), stage.adapter()) as app:
            app.queue = InOrder(app)
            said = await stage.say("Write a greeter")
            await until(lambda: model.requests, 240)
            await stage.say("and test it", thread=said)
            await until(lambda: app.queue.woken == 2)
            corrected.set()
            await greeter_arrives(stage, said)
            assert "The person adds: and test it" in text_of(model.requests[1])
            await stage.shown(said, "500 in (200 cached) · 100 out")

            await stage.say("Go on", thread=said)
            await until(lambda: len(model.requests) == 6, 240)
            await stage.command("budget channel 700 tokens", who="admin")
            await stage.told("700", "admin")
            capped.set()
            await stage.shown(said, "700 tokens", 120)
            await stage.shown(said, "Failed")
    assert len(model.requests) == 6
    # It asks for no host by itself, so a machine with no internet has nothing to wait for.
    assert asked == [["GET", f"http://{site}/"], ["HTTP/1.1", "200"]]
