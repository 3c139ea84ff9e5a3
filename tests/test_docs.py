"""The docs agree with the code, and their examples run."""

import asyncio
import math
import os
import re
import sys

from pydantic import BaseModel

from bot.cli import main
from bot.commands.table import TABLE
from bot.settings import Settings
from tests.support import ROOT, program
from tests.support.install import serving, threadcrew
from tests.support.model import say

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
SETUP = (ROOT / "docs/setup.md").read_text()


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_every_setting_is_listed_with_its_default():
    listed = {
        name: default.strip() for name, default in re.findall(r"^\| `([\w.]+)` \|([^|]*)\|", SETUP, re.M)
    }
    for name, value in Settings():
        for field, default in value if isinstance(value, BaseModel) else [("", None)]:
            shown = listed[f"{name}.{field}".rstrip(".")]
            assert default in (None, []) or shown == str(default).lower(), name
    assert {name.partition(".")[0] for name in listed if "." in name} <= set(Settings.model_fields)


def test_every_command_is_listed():
    assert [name for name in main.commands if name not in TABLE and f"`{name}" not in SETUP] == []


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


async def test_the_api_examples_run(tmp_path, model):
    program("curl")
    model.script(say("An answer.", times=math.inf))
    key = (await threadcrew(tmp_path, "keys", "create", "docs")).out.strip()
    commands = [["sh", "-ec", code] for code in examples("docs/api.md", "sh")]
    commands += [
        [sys.executable, "-c", code]
        for page in ("docs/api.md", "README.md")
        for code in examples(page, "python")
    ]
    assert len(commands) == 4
    async with serving(tmp_path) as server:
        for command in commands:
            env = os.environ | {"URL": server.url, "KEY": key}
            process = await asyncio.create_subprocess_exec(
                *command, env=env, cwd=ROOT, stdout=asyncio.subprocess.PIPE
            )
            assert b"An answer." in (await process.communicate())[0], command
