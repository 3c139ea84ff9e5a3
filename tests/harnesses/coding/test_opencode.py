"""Real OpenCode, in a sandbox with no network, driven by the scripted model through the gateway."""

import asyncio

import pytest

from tests.support import program, until
from tests.support.discord import DiscordStage
from tests.support.in_order import InOrder
from tests.support.install import running, serving, write_install
from tests.support.memory_platform import MemoryPlatform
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


def install(folder, **settings):
    program("bwrap")
    coder = {"preset": "opencode", "command": [npm_program("opencode", "opencode"), "acp"], "hosts": []}
    return write_install(folder, TEAM, resources={"coder": {"agent": coder}}, **settings)


def write(name, text):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return call("apply_patch", {"patchText": f"*** Begin Patch\n*** Add File: {name}\n{lines}*** End Patch"})


def bash(command, **options):
    return call("bash", {"command": command, "description": "Run it"}, **options)


@pytest.mark.parametrize(
    "make_stage", [SlackStage, lambda: DiscordStage(window=0.2)], ids=["slack", "discord"]
)
async def test_it_writes_a_program_runs_its_test_and_returns_the_file(tmp_path, model, make_stage):
    model.script(
        write("greet.py", PROGRAM),
        write("test_greet.py", TEST),
        bash("python -m unittest && cp greet.py /output"),
        say(
            "I wrote it, and its test passes.",
            when=lambda body: "Ran 1 test" in (t := text_of(body)) and "\nOK" in t,
        ),
    )
    async with make_stage() as stage:
        install(tmp_path, **stage.settings)
        async with serving(tmp_path, stage.env):
            said = await stage.say("Write a small greeter and test it")
            await stage.shown(said, "I wrote it, and its test passes.", 240)
            assert await until(lambda: [s.files for s in stage.thread(said) if s.files]) == [
                {"greet.py": PROGRAM.encode()}
            ]
            await stage.shown(said, "400 in (160 cached) · 80 out")


async def test_a_correction_reaches_it_mid_turn_and_a_budget_stops_its_follow_up(tmp_path, model):
    corrected, capped = asyncio.Event(), asyncio.Event()
    model.script(
        bash("echo first-$((1 + 1))", gate=corrected),
        say("In Rust, then.", when="The person adds: use Rust"),
        bash("true", when="first-2", gate=capped),  # only the continued session knows that
    )
    async with running(install(tmp_path), chat := MemoryPlatform()) as app:
        app.queue = InOrder(app)
        await chat.say("Write a greeter")
        await until(lambda: model.requests, 240)
        await chat.say("use Rust", addressed=False)
        corrected.set()
        await app.tasks.wait()
        assert "In Rust, then." in chat.text() and "Received." in chat.text()

        await chat.say("Go on", addressed=False)
        await until(lambda: len(model.requests) == 3, 240)
        await chat.command("budget channel 500 tokens", who="admin")
        capped.set()
        await app.tasks.wait()
    assert len(model.requests) == 3 and "desk · Failed" in chat.text() and "500 tokens" in chat.text()
