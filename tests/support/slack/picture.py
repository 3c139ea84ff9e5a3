"""Draw docs/images/slack.png from what real turns send to the loopback server.

    npm install --no-package-lock --prefix tests/support/slack/oracle
    python -m tests.support.slack.picture

It needs chromium. The model is scripted, and the renderer only approximates Slack's own look.
"""

import asyncio
import base64
import json
import math
import os
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from bot.settings import SAMPLE
from tests.support import ROOT
from tests.support.install import running, write_install
from tests.support.model import ScriptedModel, call, calls, fail, say, tool_names
from tests.support.slack import SlackStage
from tests.support.slack.oracles import NODE

TEAM = {
    "name": "desk",
    "specialists": {
        "analyst": {"summary": "Sales figures.", "tools": ["sales"]},
        "researcher": {"summary": "Policies.", "tools": ["handbook"]},
    },
}
RESOURCES = {"sales": {"sql": str(SAMPLE / "data")}, "handbook": {"documents": str(SAMPLE / "handbook")}}
SQL = "SELECT region, round(sum(revenue), 2) AS revenue\nFROM orders GROUP BY region ORDER BY revenue DESC"
CHART = {"type": "bar", "x": "region", "y": "revenue", "title": "Revenue by region"}
ANSWER = "**North** leads with $25,268.37, and East trails with $9,634.31.\n\nCustomers have **45 days** to return."
PAGE = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="draw.css">
<main></main><p>Drawn offline from the real payloads, with a scripted model. Left: a thread.
Right: its card unfolded, and a failed run.</p><script>window.columns=%s</script><script src="draw.js"></script>"""


async def play(folder):
    async with SlackStage() as stage, ScriptedModel() as model:
        os.environ.update(stage.env, OPENAI_BASE_URL=model.url, OPENAI_API_KEY=model.key)
        model.script(
            calls(
                ("analyst", {"task": "Revenue by region"}),
                ("researcher", {"task": "The refund window"}),
                delay=0.6,
            ),
            say("45 days.", when=lambda body: "search" in tool_names(body), delay=0.7),
            call(
                "query",
                {"sql": SQL, "chart": CHART},
                when=lambda body: "query" in tool_names(body),
                delay=0.5,
            ),
            say("See the rows.", when=lambda body: "query" in tool_names(body), delay=0.4),
            say(ANSWER, when="45 days.", delay=0.5),
            fail(401, "Incorrect API key", when="last month", times=math.inf),
        )
        file = write_install(folder, TEAM, resources=RESOURCES, **stage.settings)
        async with running(file, stage.adapter()) as app:
            threads = []
            for question in ("Revenue by region, and how long is the refund window?", "And last month?"):
                said = await stage.say(question)
                await stage.shown(said, "desk · F", 120)
                await app.tasks.wait()
                asked = {"name": "Ann", "blocks": [{"type": "markdown", "text": f"@Threadcrew {question}"}]}
                threads.append([asked, *(drawn(stage, message) for message in stage.replies(said))])
    assert not model.problems and "Finished ·" in threads[0][1]["blocks"][0]["title"], threads[0]
    answered, failed = threads
    return [answered, [answered[1] | {"open": True}, *failed]]


def drawn(stage, message):
    images = [
        {
            "type": "image",
            "alt_text": name,
            "image_url": f"data:image/png;base64,{base64.b64encode(data).decode()}",
        }
        for name, data in stage.see(message).files.items()
    ]
    return {"name": "Threadcrew", "blocks": message["blocks"] + images}


def photograph(folder, columns, target):
    (folder / "page.html").write_text(PAGE % json.dumps(columns).replace("</", r"<\/"))
    bundle = [NODE / "node_modules/.bin/esbuild", NODE / "draw.jsx", "--bundle", "--jsx=automatic"]
    subprocess.run([*bundle, f"--outdir={folder}", "--log-level=error"], check=True)
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-sandbox"]
    shot = [f"--screenshot={folder}/shot.png", "--window-size=1180,1600", "--virtual-time-budget=2000"]
    page = [f"--user-data-dir={folder}/profile", (folder / "page.html").as_uri()]
    subprocess.run(["chromium", "--headless", *offline, *shot, *page], check=True, capture_output=True)
    image = Image.open(folder / "shot.png").convert("RGB")
    image = ImageOps.expand(image.crop(ImageOps.invert(image).getbbox()), 16, "white")
    target.parent.mkdir(exist_ok=True)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(target, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        photograph(Path(name), asyncio.run(play(Path(name))), ROOT / "docs/images/slack.png")
