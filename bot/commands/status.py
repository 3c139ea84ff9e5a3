"""`status`: the installation's health, read from the database, so that it is the same from anywhere."""

import time

from adapters.outbound import Post, Table
from bot import words
from bot.commands.call import Call
from storage.database import Row

QUIET_SECONDS = 30


def _platform(lease: Row, backlog: int) -> str:
    silent = time.time() - lease.mark
    if not lease.live:
        state = "down: no worker holds it"
    elif lease.mark and silent < QUIET_SECONDS:
        state = "up"
    else:
        state = "connecting or catching up"
    return f"{state} · {backlog:,} unfinished replies"


async def status(call: Call) -> Post:
    app, store = call.app, call.app.store
    leases, backlog = await store.leases.all(), await store.deliveries.backlog()
    workers = sum(lease.live and lease.name.startswith("worker:") for lease in leases)
    rows = [
        ["database", f"up · {'SQLite' if store.db.is_sqlite else 'PostgreSQL'}"],
        ["workers", words.plural(workers, "worker") if workers else "down: start `threadcrew serve`"],
        ["queue", f"{words.plural((await store.runs.load())[0], 'turn')} queued or running"],
    ]
    for lease in sorted(leases, key=lambda lease: lease.name):
        kind, _, name = lease.name.partition(":")
        if kind == "platform" and lease.holder:
            rows.append([name, _platform(lease, backlog.get(name, 0))])
    rows.append(["teams", ", ".join(await app.teams.names()) or "none"])
    return Post([Table(["part", "state"], rows)])
