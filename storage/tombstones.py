"""Digests of what was erased, so that catch-up does not fetch it back and every worker clears its cache of it."""

import hashlib
import time
from collections.abc import Iterable

import sqlalchemy as sa

from storage.database import upsert
from storage.tables import states

MESSAGES, CACHES = "erased:messages", "erased:caches"
"""The owners under which they are kept among the states."""
RECENT_SECONDS = 7 * 86400
"""An older message needs none, since catch-up never goes back that far."""


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def leave(connection: sa.Connection, owner: str, names: Iterable[str]) -> None:
    now = time.time()
    if rows := [{"owner": owner, "name": name, "data": b"", "saved": now} for name in set(names)]:
        insert = upsert(connection, states)
        connection.execute(
            insert.on_conflict_do_update(index_elements=states.primary_key, set_={"saved": now}), rows
        )
