"""How long the `python` tool takes: a thread's first chart, later ones, and a large workspace.

Run `python -m benchmarks.sandbox`. Times are wall milliseconds, as medians, with the state kept in memory.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.sandbox import Thread, catalog_in

ROUNDS = 5
THINKING_SECONDS = 4
CSV = "region,total\n" + "".join(f"r{n % 8},{n}\n" for n in range(1000))
CHART = """
import pandas as pd, matplotlib.pyplot as plt
pd.read_csv("{source}").groupby("region").total.sum().plot.bar(title="Sales")
plt.savefig("{target}")
"""
IN_SANDBOX = CHART.format(source="/uploads/sales.csv", target="/output/sales.png")


async def timed(work):
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1000


async def median(make, rounds=ROUNDS):
    return round(statistics.median([await timed(make()) for _ in range(rounds)]), 1)


async def first_chart(folder, thinking):
    """In a newly started program. The spare sandbox warms while the model thinks."""
    async with catalog_in(folder) as catalog:
        thread = Thread(catalog, "python")
        await thread.upload("sales.csv", CSV.encode())
        await thread.tools()
        await asyncio.sleep(thinking)
        return await timed(thread.python(IN_SANDBOX))


async def unconfined(folder):
    """For comparison: the same chart in a new Python process, with no sandbox."""
    (folder / "sales.csv").write_text(CSV)
    code = CHART.format(source="sales.csv", target="sales.png")
    env = {"MPLBACKEND": "agg", "MPLCONFIGDIR": str(folder / "matplotlib")}
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", code, cwd=folder, env=env)
    assert await process.wait() == 0


async def main(folder):
    figures = {"first_chart_ever": round(await first_chart(folder, 0), 1)}
    for name, thinking in (("first_chart_cold", 0), ("first_chart_after_a_model_call", THINKING_SECONDS)):
        figures[name] = round(statistics.median([await first_chart(folder, thinking) for _ in range(3)]), 1)
    async with catalog_in(folder) as catalog:
        figures["new_thread_shell"] = await median(lambda: Thread(catalog, "shell").shell("true"))
        thread = Thread(catalog, "python", "shell")
        await thread.upload("sales.csv", CSV.encode())
        await thread.python(IN_SANDBOX)
        await thread.tools()
        await asyncio.sleep(THINKING_SECONDS)
        figures["later_chart"] = await median(lambda: thread.python(IN_SANDBOX))
        figures["later_print"] = await median(lambda: thread.python("print(1)"), 20)
        await thread.shell("for n in $(seq 1000); do seq $n 5000 > $n.txt; done")
        figures["read_in_1000_files_22mb"] = await median(lambda: thread.shell("cat 1.txt"))
        figures["write_in_1000_files_22mb"] = await median(lambda: thread.shell("echo >> 1.txt"))
    figures["chart_in_a_new_unconfined_process"] = await median(lambda: unconfined(folder))
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
