"""What is still to be shown on a platform, and what already was."""

import time
from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row, upsert
from storage.tables import deliveries, runs

_UNFINISHED = deliveries.c.finished == sa.literal_column("0")
_GET = sa.select(deliveries).where(deliveries.c.id == sa.bindparam("id"))
_OPEN = (
    sa.select(deliveries.c.id)
    .where(deliveries.c.platform == sa.bindparam("platform"), _UNFINISHED)
    .order_by(deliveries.c.created)
)


def add_delivery(connection: sa.Connection, row: dict[str, Any]) -> bool:
    insert = upsert(connection, deliveries).on_conflict_do_nothing().returning(deliveries.c.id)
    return connection.scalar(insert, row) is not None


class Deliveries:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, row: dict[str, Any]) -> bool:
        """False if one with this id was stored before."""
        return await self._db.transact(lambda connection: add_delivery(connection, row))

    async def get(self, id: str) -> Row | None:
        return await self._db.first(_GET, {"id": id})

    async def unfinished(self, platform: str) -> list[str]:
        return [id for (id,) in await self._db.fetch(_OPEN, {"platform": platform})]

    async def save_refs(self, id: str, refs: dict[str, str]) -> None:
        await self._db.execute(deliveries.update().where(deliveries.c.id == id).values(refs=dict(refs)))

    async def finish(self, id: str, version: int, refs: dict[str, str], error: str = "") -> bool:
        """False if there is more to draw since `version` was read."""
        finished = sa.case((deliveries.c.version == version, time.time()), else_=0)
        change = (
            deliveries.update().where(deliveries.c.id == id).values(finished=finished, refs=refs, error=error)
        )
        return bool(await self._db.transact(lambda c: c.scalar(change.returning(deliveries.c.finished))))

    async def set_unfolded(self, id: str, unfolded: bool) -> None:
        await self._db.execute(deliveries.update().where(deliveries.c.id == id).values(unfolded=unfolded))

    async def backlog(self) -> dict[str, int]:
        """Unfinished deliveries, by platform."""
        counts = sa.select(deliveries.c.platform, sa.func.count()).where(_UNFINISHED)
        return {row[0]: row[1] for row in await self._db.fetch(counts.group_by(deliveries.c.platform))}

    async def run_with_ref(self, channel: str, ref: str) -> str | None:
        """Which of a channel's latest runs has a message with this ref."""
        latest = sa.select(runs.c.id).filter_by(channel=channel).order_by(runs.c.id.desc()).limit(500)
        found = sa.select(deliveries.c.id, deliveries.c.refs).where(deliveries.c.id.in_(latest))
        return next((id for id, refs in await self._db.fetch(found) if ref in (refs or {}).values()), None)
