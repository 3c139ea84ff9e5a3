"""The manual agrees with the code."""

import re
from pkgutil import resolve_name

from bot.admin.cases import CaseFile
from bot.commands.table import TABLE
from harnesses.yaml_files import parse_yaml, validate
from tests.support import ROOT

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
