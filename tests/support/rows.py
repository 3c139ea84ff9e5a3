"""Rows for tests of the stores."""

import time

import sqlalchemy as sa

from harnesses.events import Output
from harnesses.ids import new_id
from harnesses.rows import Result, pack
from harnesses.tools.base import Tool, Toolbox
from storage.runs import NewRun
from storage.tables import metadata
from tests.support.model import call

COUNTING_TEAM = {"name": "desk", "specialists": {"analyst": {"tools": ["scratch"]}}}


async def _count(arguments, context):
    context.conversation.keep_result(
        result := Result(new_id(), ["n"], 250), pack([[n] for n in range(1, 251)])
    )
    return Output("250 rows", result=result)


COUNTER = {"scratch": Toolbox(Tool("count", "Counts.", {"type": "object"}, dict, _count))}


def count_then(step):
    return call("count"), step


def new_run(id, *, key="", thread="chat:general:t", person="chat:ann", enqueue=lambda _: None, **more):
    now, channel = time.time(), thread.rpartition(":")[0]
    place = {"platform": "chat", "channel": channel[5:], "thread": thread.rpartition(":")[2], "asker": person}
    run = {"id": id, "key": key or f"key-{id}", "thread": thread, "channel": channel, "person": person}
    run |= {
        "team": "desk",
        "question": "Why?",
        "request": {"place": place},
        "status": "running",
        "created": now,
    }
    where = {"id": thread, "platform": "chat", "channel": channel, "place": place, "team": "desk"}
    delivery = {"id": id, "platform": "chat", "kind": "run", "run": id, "place": place, "created": now}
    return NewRun(run | more, where | {"starter": person, "active": now, "following": now}, delivery, enqueue)


async def contents(db):
    """Every row but the leases, which belong to running processes."""
    tables = [table for table in metadata.sorted_tables if table.name != "leases"]
    return {
        table.name: sorted(([*row] for row in await db.fetch(sa.select(table))), key=repr) for table in tables
    }
