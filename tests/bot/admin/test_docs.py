"""The manual agrees with the code."""

import re
import sys
from datetime import UTC, datetime
from pkgutil import resolve_name
from types import ModuleType

from adapters.outbound import Post
from bot import words
from bot.admin.cases import CaseFile
from bot.commands.call import Call
from bot.commands.table import TABLE, Spec
from harnesses.events import Output
from harnesses.tools.base import Resource, Tool
from harnesses.tools.catalog import BUILT_IN
from harnesses.yaml_files import parse_yaml, validate
from tests.support import ROOT
from tests.support.model import call, say

PAGE = ROOT / "docs" / "admin.md"


def reference():
    lines = ["| Command | Who | Does |", "|---|---|---|"]
    for row in TABLE.values():
        if row.listed:
            usage = f"{row.name} {row.arguments}".strip().replace("|", "\\|")
            lines.append(f"| `{usage}` | {row.who} | {row.summary} |")
    return "\n".join(lines)


def test_the_reference_is_the_command_table():
    assert re.search(r"<!-- commands -->\n(.*)\n<!-- /commands -->", PAGE.read_text(), re.S)[1] == reference()


def test_every_row_has_its_handler():
    assert all(callable(resolve_name(f"bot.commands.{row.handler}")) for row in TABLE.values())


def test_the_example_cases_are_valid():
    text = re.search(r"```yaml\n(cases:.*?)```", PAGE.read_text(), re.S)[1]
    assert len(validate(CaseFile, parse_yaml(text, "page"), "page").cases) == 3


async def test_the_example_caps_are_taken(crew):
    for command in re.findall(r"^/crew (budget .*)", PAGE.read_text(), re.M):
        assert (await crew.read(command)).startswith(("Set a ", "Lift the "))


async def test_the_example_tool_and_command_work(start, model, monkeypatch):
    tool, command = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    module = ModuleType("bot.commands.whoami")
    vars(module).update({one.__name__: one for one in (Call, Output, Post, Resource, Spec, Tool, datetime)})
    vars(module).update(UTC=UTC, words=words)
    exec(f"{tool}\nrow = {command}", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(TABLE, "whoami", module.row)
    monkeypatch.setitem(BUILT_IN, "clock", f"{module.__name__}:Clock")
    crew = await start({"name": "desk", "specialists": {"helper": {"tools": ["clock"]}}})
    model.script(call("now"), say("It is late.", when="+00:00"))
    assert "It is late." in await crew.ask("What is the time?")
    assert await crew.read("whoami", who="ann") == "`memory:ann`"
