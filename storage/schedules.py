"""Questions that are asked on a timetable."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row
from storage.tables import schedules


class Schedules:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, row: dict[str, Any]) -> None:
        await self._db.execute(schedules.insert().values(row))

    async def all(self) -> Sequence[Row]:
        return await self._db.fetch(sa.select(schedules).order_by(schedules.c.channel, schedules.c.id))

    async def due(self, platform: str, now: float) -> Sequence[Row]:
        active = sa.select(schedules).filter_by(platform=platform, paused=False)
        return await self._db.fetch(active.where(schedules.c.due <= now).order_by(schedules.c.due))

    async def change(self, id: str, **values: Any) -> None:
        await self._db.execute(schedules.update().filter_by(id=id).values(values))

    async def delete(self, id: str) -> None:
        await self._db.execute(schedules.delete().filter_by(id=id))
