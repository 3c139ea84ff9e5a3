"""The resident memory of one `threadcrew serve` over many turns, each in a new thread of Slack or Discord.

    python -m benchmarks.memory [TURNS]

Turns come a hundred at a time, and every tenth searches the documents. Memory is read ten times, while idle.
"""

import asyncio
import json
import math
import sys
import tempfile
from pathlib import Path

from benchmarks.faults import CHANNELS, TEAM, UNLIMITED, isolate, number_of, write_handbook
from tests.support import until
from tests.support.discord import DiscordStage
from tests.support.faults import Fleet
from tests.support.model import ScriptedModel, call, say
from tests.support.slack import SlackStage

AT_ONCE = 100


def must_search(body):
    return not number_of(body) % 10 and body["messages"][-1]["role"] != "tool"


async def ask_batch(fleet, worker, first):
    for number in range(first, first + AT_ONCE):
        await fleet.stages[number % 2].say(f"Question {number}?", channel=CHANNELS[number // 2 % 10])

    async def all_ended():
        await asyncio.sleep(0.2)
        return await worker.metric("threadcrew_turn_seconds_count") >= first + AT_ONCE

    await until(all_ended, 300)
    await fleet.settled(300)


async def measure(folder, turns):
    stages, samples = (slack := SlackStage(limits=False), discord := DiscordStage(rate_limits=False)), {}
    async with ScriptedModel() as model:
        model.script(
            call("search", {"query": "refund window"}, when=must_search, times=math.inf),
            say("The refund window is 30 days.", times=math.inf),
        )
        env = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key}
        settings = {"resources": write_handbook(folder), "limits": UNLIMITED}
        async with Fleet(folder, *stages, teams=[TEAM], env=env, **settings) as fleet:
            worker = await fleet.start()
            for done in range(AT_ONCE, turns + 1, AT_ONCE):
                await ask_batch(fleet, worker, done - AT_ONCE)
                for record in (slack.server.calls, discord.calls, model.requests, model.headers):
                    record.clear()
                if not done % (turns // 10):
                    samples[done] = round(await worker.metric("process_resident_memory_bytes") / 2**20, 1)
                    print(done, samples[done], file=sys.stderr)
            stored = Path(fleet.store.db.url.database).stat().st_size
            return {
                "resident_mb_after_turns": samples,
                "growth_mb_in_second_half": round(samples[turns] - samples[turns // 2], 1),
                "open_files": await worker.metric("process_open_fds"),
                "cpu_ms_per_turn": round(await worker.metric("process_cpu_seconds_total") * 1000 / turns, 1),
                "database_kb_per_turn": round(stored / 1024 / turns, 1),
            }


if __name__ == "__main__":
    isolate()
    thousands = math.ceil(int(sys.argv[1]) / 1000) if sys.argv[1:] else 10
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(asyncio.run(measure(Path(name), thousands * 1000)), indent=2))
