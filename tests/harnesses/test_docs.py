"""The examples in the docs run as they are printed."""

import ast
import asyncio
import re
import shutil

from bot.settings import SAMPLE
from harnesses import Harness, Team
from harnesses.models import Models
from harnesses.tools.base import Toolbox
from tests.support import ROOT
from tests.support.model import call, say

SQL = "select region, count(*) from orders group by 1 order by 1"

LIBRARY = [
    ([call("stock", {"product": "tent"}), say("12 tents.", when="12")], "succeeded 12 tents."),
    (
        [call("researcher", {"task": "Return window?"}), say("A month.", when="refund")],
        "A month.\nFrom: refunds.md",
    ),
    (
        [call("query", {"sql": SQL}), say("See the table.")],
        r"\[\['East', \d+\], .*\nOutcome\(worked=True, .*",
    ),
    ([say("Hello."), say("Ann.", when="I am Ann.")], "Ann."),
    ([say('{"product": "tent", "left": 12}')], "12"),
    ([call("reorder", {"product": "tent", "count": 20}), say("Ordered.", when="Ordered 20")], "Ordered."),
    ([call("shop", {"task": "Tents?"}), say("12 tents.")], "12 tents."),
]


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    )


async def test_the_library_examples_run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(SAMPLE, tmp_path / "sample"))
    names = {"__name__": "example"}
    for source, (steps, printed) in zip(examples("library.md", "python"), LIBRARY, strict=True):
        model.script(*steps)
        code = compile(source, "library.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        await (asyncio.to_thread(eval, code, names) if "asyncio.run" in source else eval(code, names))
        assert re.fullmatch(printed, capsys.readouterr().out.strip())


def test_the_team_examples_are_valid():
    teams = [Team.parse(source) for source in examples("teams.md", "yaml")]
    for team in teams:
        Harness(team, Models(), dict.fromkeys(["handbook", "sales"], Toolbox()))
    assert len(teams) == 4
