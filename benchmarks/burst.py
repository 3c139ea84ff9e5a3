"""Sixty questions over ten channels in ten seconds, on a model that takes two, under a platform's real rate limits.

    python -m benchmarks.burst [slack] [discord]

The bot is a real `threadcrew serve`. Every question must be answered once, in its own thread, within 30 seconds
of the first being asked, and no call may get a 429.
"""

import asyncio
import json
import math
import re
import statistics
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from tests.support.install import serving, write_install
from tests.support.model import ScriptedModel, say, text_of

STAGES = {
    "slack": lambda: import_module("tests.support.slack").SlackStage(speed=1),
    "discord": lambda: import_module("tests.support.discord").DiscordStage(),
}


def echo(delay):
    """A model step whose answer names its question."""

    def answer(body):
        number = re.findall(r"Question (\d+)\?", text_of(body))[-1]
        return f"Answer {number}."

    return say(answer, delay=delay, times=math.inf)


async def _ask(stage, number, after, patience):
    await asyncio.sleep(after)
    asked = time.monotonic()
    said = await stage.say(
        f"Question {number}?", who=("member", "other")[number % 2], channel=f"c{number % 10}"
    )
    await stage.shown(said, f"Answer {number}.", patience)
    answered = time.monotonic()
    await stage.shown(said, "Finished", patience)
    return said, asked, answered


async def burst(stage, questions=60, seconds=10, patience=120):
    """Ask on any Stage that a bot is listening to, whose model has the `echo` step. It must count `rate_limited`."""
    began = time.monotonic()
    turns = await asyncio.gather(
        *(_ask(stage, n, n * seconds / questions, patience) for n in range(questions))
    )
    await asyncio.sleep(seconds / 5)  # time for a second answer to show itself
    threads = [stage.thread(said) for said, _, _ in turns]
    answers = [re.findall(r"Answer (\d+)\.", "\n".join(seen.text for seen in thread)) for thread in threads]
    waits = [answered - asked for _, asked, answered in turns]
    return {
        "questions": questions,
        "answered_once_in_own_thread": sum(found == [str(n)] for n, found in enumerate(answers)),
        "rate_limited": stage.rate_limited,
        "cards_left_running": sum("Running" in seen.text for thread in threads for seen in thread),
        "last_answer_s": round(max(answered for _, _, answered in turns) - began, 2),
        "median_wait_s": round(statistics.median(waits), 2),
        "longest_wait_s": round(max(waits), 2),
    }


async def measure(stage):
    with tempfile.TemporaryDirectory() as name:
        async with stage, ScriptedModel() as model:
            model.script(echo(2))
            write_install(Path(name), **stage.settings)
            unset = dict.fromkeys(["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_TOKEN"], "")
            env = unset | stage.env | {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key}
            async with serving(Path(name), env):
                return await burst(stage)


if __name__ == "__main__":
    results = {name: asyncio.run(measure(STAGES[name]())) for name in sys.argv[1:] or STAGES}
    print(json.dumps(results, indent=2))
