"""Files of a thread, stored once by their hash."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row, upsert
from storage.tables import blobs, files

THREAD_BYTES = 200 * 1024 * 1024

_IN_THREAD = (
    sa.select(files.c.about, files.c.run)
    .where(files.c.thread == sa.bindparam("thread"), files.c.role == sa.bindparam("role"))
    .order_by(files.c.id)
)


class Files:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, thread: str, run: str, about: dict[str, Any], data: bytes) -> bool:
        """`about` has at least `id`, `role` and `digest`. False if the thread has no room."""
        row = {name: about[name] for name in ("id", "role", "digest")}
        row |= {"thread": thread, "run": run, "about": about, "size": len(data), "created": time.time()}
        others = sa.select(files.c.digest, files.c.size).where(
            files.c.thread == thread, files.c.digest != row["digest"]
        )
        used = sa.select(sa.func.coalesce(sa.func.sum(others.distinct().subquery().c.size), 0))

        def job(connection: sa.Connection) -> bool:
            if connection.execute(used).scalar_one() + len(data) > THREAD_BYTES:
                return False
            connection.execute(
                upsert(connection, blobs).on_conflict_do_nothing(), {"digest": row["digest"], "data": data}
            )
            connection.execute(upsert(connection, files).on_conflict_do_nothing(), row)
            return True

        return await self._db.transact(job)

    async def in_thread(self, thread: str, role: str) -> Sequence[Row]:
        return await self._db.fetch(_IN_THREAD, {"thread": thread, "role": role})

    async def read(self, thread: str, id: str) -> bytes | None:
        content = sa.select(blobs.c.data).join(files, files.c.digest == blobs.c.digest)
        row = await self._db.first(content.where(files.c.id == id, files.c.thread == thread))
        return bytes(row.data) if row else None
