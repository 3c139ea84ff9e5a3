"""The analyst's speed and memory, beside bare DuckDB on the same files.

    python -m benchmarks.data [--rows 1000000] [--large]

Both sides load in a process that has already imported DuckDB, into a database file. `--large` also loads ten
times the rows. CPU time includes the child processes'. Linux only.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import duckdb

from bot import paging, settings
from bot.app import open_app
from harnesses.conversation import MemoryConversation
from harnesses.models import Models
from harnesses.report import Report
from harnesses.rows import Result
from harnesses.tools.base import Context, Host
from harnesses.tools.sql import SqlSource
from storage.tables import chunks as stored_chunks

SUMMARY = "SELECT region, sum(revenue) FROM orders WHERE id < 5000 GROUP BY 1"


def write_csv(path, rows, *, german=False):
    day, revenue = "DATE '2020-01-01' + (n % 2000)::INT", "(hash(n) % 100000 / 100)::DECIMAL(9,2)"
    if german:
        day, revenue = f"strftime({day}, '%d.%m.%Y')", f"replace({revenue}::VARCHAR, '.', ',')"
    path.parent.mkdir()
    with connect() as connection:
        connection.execute(f"""COPY (
            SELECT n AS id, {day} AS day, ['North', 'South', 'East', 'West'][n % 4 + 1] AS region,
                'Product ' || n % 97 AS product, n % 9 AS quantity, {revenue} AS revenue FROM range({rows}) r(n)
        ) TO '{path}' (DELIMITER '{";" if german else ","}')""")
    return path


def connect(path=":memory:"):
    return duckdb.connect(path, config={"autoinstall_known_extensions": False})


def children(source):
    return [child.pid for child in source.workers.duckdb._all]


def cpu(source=None):
    """Seconds of this process and of the source's children. Linux gives each process a clock of its own."""
    return time.process_time() + sum(
        time.clock_gettime(~pid << 3 | 2) for pid in (children(source) if source else ())
    )


async def measured(work, source=None, times=1):
    started, spent = time.perf_counter(), cpu(source)
    for _ in range(times):
        await work()
    return {
        "wall_ms": round((time.perf_counter() - started) * 1000 / times, 2),
        "cpu_ms": round((cpu(source) - spent) * 1000 / times, 2),
    }


@asynccontextmanager
async def opened(path):
    """A source whose child has started, but has loaded nothing of it."""
    with tempfile.TemporaryDirectory(dir=path.parent) as cache:
        host = Host(path.parent, Path(cache), Models("gpt-5-mini"), print)
        (small := Path(cache, "small.csv")).write_text("a,b\nx,1\n")
        source = SqlSource.from_config("sales", {"sql": str(path)}, host)
        await SqlSource.from_config("small", {"sql": str(small)}, host).check()
        try:
            yield source
        finally:
            await source.close()


async def our_load(path):
    async with opened(path) as source:
        times = await measured(source.check, source)
        status = Path(f"/proc/{children(source)[0]}/status").read_text()
    return times | {"peak_mb": int(status.partition("VmHWM:")[2].split()[0]) // 1024}


async def bare_load(path):
    async def load():
        with connect(path.with_suffix(".duckdb")) as connection:
            connection.execute(f"CREATE TABLE orders AS FROM '{path}'")

    path.with_suffix(".duckdb").unlink(missing_ok=True)
    return await measured(load)


async def loads(path, rounds=3):
    pairs = [(await our_load(path), await bare_load(path)) for _ in range(rounds)]
    ours, bare = (
        {key: statistics.median(run[key] for run in side) for key in side[0]}
        for side in zip(*pairs, strict=True)
    )
    return {"ours": ours, "bare": bare, "ratio": {key: round(ours[key] / bare[key], 2) for key in bare}}


async def warm_query(source, tool, context, path):
    async def ours():
        await tool.run(tool.parse({"sql": SUMMARY}), context)

    async def bare():
        connection.execute(SUMMARY).fetchall()

    async def brief():
        await SqlSource.brief({"sales": source}, "Revenue by region", context)

    with connect(path.with_suffix(".duckdb")) as connection:
        await ours(), await bare(), await brief()
        found = {work.__name__: await measured(work, source, 300) for work in (ours, bare, brief)}
    return found | {
        "added": {key: round(found["ours"][key] - found["bare"][key], 2) for key in found["bare"]}
    }


async def pages(tool, context, folder):
    output = await tool.run(tool.parse({"sql": "FROM orders LIMIT 100000"}), context)
    result = Result(output.result.id, output.result.columns, output.result.total)
    chunks = await context.conversation.chunks(result.id, range(1000))
    (file := folder / "threadcrew.yaml").write_text("model: gpt-5-mini\n")
    async with open_app(settings.load(file), print) as app:
        rows = [{"result": result.id, "number": n, "data": data} for n, data in enumerate(chunks)]
        await app.store.db.transact(
            lambda connection: connection.execute(stored_chunks.insert(), rows) and None
        )
        return {
            name: await measured(lambda start=start: paging.read_page(app.store, result, start), times=300)
            for name, start in (("warm_up", 100), ("first", 0), ("last", result.total - 100))
        }


async def main(options, folder):
    path = write_csv(folder / "plain/orders.csv", options.rows)
    found = {"rows": options.rows, "load": await loads(path)}
    found["load_german"] = await our_load(write_csv(folder / "german/orders.csv", options.rows, german=True))
    async with opened(path) as source:
        context = Context(MemoryConversation(), Report("run", "desk"), "analyst", "", [], 8000)
        (tool,) = await SqlSource.tools({"sales": source}, context)
        found["warm_query"] = await warm_query(source, tool, context, path)
        found["page_of_100000"] = await pages(tool, context, folder)
    with path.open("a") as file:
        file.write("Exported by the reporting system\n")
    found["load_with_footer"] = await our_load(path)
    if options.large:
        found["load_ten_times"] = await our_load(write_csv(folder / "large/orders.csv", options.rows * 10))
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--large", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(parser.parse_args(), Path(folder)))
