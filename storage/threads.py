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

    async def channels(self, platform: str, limit: int) -> Sequence[Row]:
        """One thread of each channel that we know, the most recently active first."""
        latest = (
            sa.select(sa.func.max(threads.c.id).label("id"), sa.func.max(threads.c.active).label("active"))
            .where(threads.c.platform == platform)
            .group_by(threads.c.channel)
            .subquery()
        )
        found = sa.select(threads).join(latest, latest.c.id == threads.c.id)
        return await self._db.fetch(found.order_by(latest.c.active.desc()).limit(limit))
