"""Tools that act, from a person's seat: the real `serve`, on each platform's loopback server."""

import asyncio
import io

import pytest
from PIL import Image

from tests.support import program, until
from tests.support.discord import DiscordStage
from tests.support.install import serving, write_install
from tests.support.model import call, say
from tests.support.sandbox import filesystem_server
from tests.support.slack import SlackStage

TEAM = {"name": "desk", "specialists": {"clerk": {"tools": ["python", "disk"]}}}
CHART = """
import pandas as pd
sales = pd.read_csv("/uploads/sales.csv")
sales.plot.bar(x="region", color="red").figure.savefig("/output/sales.png")
print(sales.total.sum(), file=open("total.txt", "w"))
"""


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    "make_stage", [SlackStage, lambda: DiscordStage(window=0.2)], ids=["slack", "discord"]
)
async def test_a_chart_then_a_write_that_is_approved_after_a_restart(tmp_path, model, make_stage):
    program("bwrap")
    disk = filesystem_server(tmp_path / "disk", tools=["edit_file"])
    (ledger := tmp_path / "disk" / "ledger.txt").write_text("END")
    append = {"path": str(ledger), "edits": [{"oldText": "END", "newText": "entry END"}]}
    model.script(
        call("python", {"code": CHART}, when="/uploads/sales.csv"),
        say("Here is the chart.", when="Sent with your answer: sales.png"),
        call("disk__edit_file", append),
        call("python", {"code": "print('Total:', open('total.txt').read())"}, when="+entry END"),
        say("It is in the ledger.", when="Total: 30"),
    )
    async with make_stage() as stage:
        write_install(tmp_path, TEAM, resources={"disk": disk}, **stage.settings)
        async with serving(tmp_path, stage.env):
            said = await stage.say("Chart this", files={"sales.csv": b"region,total\nNorth,10\nSouth,20\n"})
            [png] = await until(lambda: [s.files["sales.png"] for s in stage.thread(said) if s.files], 120)
            assert (255, 0, 0) in {
                colour for _, colour in Image.open(io.BytesIO(png)).convert("RGB").getcolors(9999)
            }
            await stage.say("Put it in the ledger", thread=said)
            assert '"newText": "entry END"' in (await stage.shown(said, "Approval needed")).text
            await stage.shown(said, "Waiting for approval")
        async with serving(tmp_path, stage.env):
            card = await stage.shown(said, "Approval needed")
            for bystander in ("member", "other"):
                await stage.click(card, "Approve", who=bystander)
                await stage.told("Only an admin", bystander)
            assert ledger.read_text() == "END"
            await asyncio.gather(*(stage.click(card, "Approve", who="admin") for _ in range(2)))
            await stage.shown(said, "It is in the ledger.", 90)
            await stage.told("This request was already", "admin")
            assert (await stage.shown(said, "Approved by")).buttons == []
    assert ledger.read_text() == "entry END"
