"""Stored query results, and how far each has been paged. They are written with the log."""

from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row
from storage.deliveries import add_delivery
from storage.tables import chunks, results

_CHUNKS = (
    sa.select(chunks.c.data)
    .where(chunks.c.result == sa.bindparam("id"))
    .where(chunks.c.number >= sa.bindparam("start"), chunks.c.number < sa.bindparam("stop"))
    .order_by(chunks.c.number)
)


class Results:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def get(self, id: str) -> Row | None:
        return await self._db.first(sa.select(results).where(results.c.id == id))

    async def last_in(self, thread: str) -> Row | None:
        latest = sa.select(results).where(results.c.thread == thread, ~results.c.expired)
        return await self._db.first(latest.order_by(results.c.id.desc()).limit(1))

    async def chunks(self, id: str, span: range) -> list[bytes]:
        found = await self._db.fetch(_CHUNKS, {"id": id, "start": span.start, "stop": span.stop})
        return [data for (data,) in found]

    async def fix_page_size(self, id: str, size: int) -> None:
        await self._db.execute(
            results.update().where(results.c.id == id, results.c.page_size == 0).values(page_size=size)
        )

    async def advance(self, id: str, was: int, shown: int, delivery: dict[str, Any] | None) -> bool:
        """Move the cursor and store the page's delivery together. False if it had already moved."""

        def job(connection: sa.Connection) -> bool:
            move = results.update().where(results.c.id == id, results.c.shown == was).values(shown=shown)
            moved = bool(connection.execute(move).rowcount)
            if moved and delivery:
                add_delivery(connection, delivery)
            return moved

        return await self._db.transact(job)
