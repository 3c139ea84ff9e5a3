"""Threads that we have been asked in."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row
from storage.tables import threads

_GET = sa.select(threads).where(threads.c.id == sa.bindparam("id"))


class Threads:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def get(self, id: str) -> Row | None:
        return await self._db.first(_GET, {"id": id})

    async def change(self, id: str, **values: Any) -> bool:
        return bool(await self._db.execute(threads.update().where(threads.c.id == id).values(values)))

    async def active_since(self, platform: str, since: float, limit: int) -> Sequence[Row]:
        recent = sa.select(threads).where(threads.c.platform == platform, threads.c.active >= since)
        return await self._db.fetch(recent.order_by(threads.c.active.desc()).limit(limit))
