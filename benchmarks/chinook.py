"""How often does the analyst's query give the right rows?

    python -m benchmarks.chinook [--half tune|test] [--model local] [--only 1,3]

A question is right when the analyst's first query that runs, in two tries, gives the reference's rows in any
order, to two decimals. Extra columns are allowed. SQLite runs the reference, so it shares no code with the
product. The turn ends at that query: the wording of the answer is not scored.
"""

import argparse
import asyncio
import json
import sqlite3
import sys
import time
from contextlib import aclosing, closing
from decimal import Decimal
from pathlib import Path

import yaml

from harnesses import Crew, events
from harnesses.errors import ToolError
from harnesses.rows import unpack
from harnesses.tools.sql.tool import run_query
from harnesses.tools.sql.workspace import Workspace

CHINOOK = Path(__file__).parents[2] / "shared/data/chinook/chinook.sqlite"
ANALYST = {"instructions": "Query before you answer.", "tools": ["store"]}
TRIES = 2


def plain(row):
    return {f"{cell:.2f}" if isinstance(cell, int | float | Decimal) else str(cell) for cell in row}


def agree(rows, expected):
    found = [plain(row) for row in rows]
    return len(rows) == len(expected) and all(any(plain(row) <= one for one in found) for row in expected)


async def queries(crew, question):
    """The SQL of each try. The last one ran, unless all failed."""
    tried = []
    async with aclosing(crew.stream(question)) as stream:
        async for event in stream:
            if isinstance(event, events.Tool) and event.status in ("done", "failed"):
                tried.append(str(event.arguments.get("sql", "")))
                if event.status == "done" or len(tried) == TRIES:
                    break
    return tried


async def rows_of(crew, sql):
    space = await Workspace.open({"store": crew._catalog["store"]}, None, "store")
    try:
        return unpack((await run_query(space, "store", sql))[0].chunks)
    except ToolError:
        return []


async def main(options):
    questions = dict(
        enumerate(yaml.safe_load(Path(__file__).with_name("chinook_questions.yaml").read_text()), 1)
    )
    numbers = options.only or list(questions)[options.half == "test" :: 2]
    team, wrong, started = {"name": "desk", "specialists": {"analyst": ANALYST}}, [], time.monotonic()
    async with Crew(team, {"store": {"sql": str(CHINOOK)}}, model=options.model) as crew:
        for number in numbers:
            question, reference = questions[number]
            with closing(sqlite3.connect(f"{CHINOOK.as_uri()}?mode=ro", uri=True)) as database:
                expected = database.execute(reference).fetchall()
            tried = await queries(crew, question)
            if not (right := bool(tried) and agree(await rows_of(crew, tried[-1]), expected)):
                wrong.append(number)
            print(number, "right" if right else "WRONG", question, tried, file=sys.stderr, flush=True)
    score = {"right": len(numbers) - len(wrong), "of": len(numbers), "wrong": wrong}
    print(json.dumps({"model": options.model, **score, "seconds": round(time.monotonic() - started)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=("tune", "test"), default="test")
    parser.add_argument("--model", default="local")
    parser.add_argument("--only", type=lambda text: [int(number) for number in text.split(",")])
    asyncio.run(main(parser.parse_args()))
