"""What is still to be shown on a platform, and what already was."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage import tombstones
from storage.database import Database, Row, upsert
from storage.tables import deliveries, runs, states

UNSURE = "unsure"
"""A name in `refs`, left by a restore: any message may have been sent since the backup was taken."""

_AT_ONCE = 5000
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

    async def dealt_with(self, messages: Sequence[str]) -> set[str]:
        """Those of these messages that have a run or a reply, or had one that was erased."""
        if len(messages) > _AT_ONCE:
            return await self.dealt_with(messages[:_AT_ONCE]) | await self.dealt_with(messages[_AT_ONCE:])
        hidden = {tombstones.digest(id): id for id in messages}
        found = sa.union(
            sa.select(runs.c.key).where(runs.c.key.in_(messages)),
            sa.select(deliveries.c.id).where(deliveries.c.id.in_(messages)),
            sa.select(states.c.name).where(states.c.owner == tombstones.MESSAGES, states.c.name.in_(hidden)),
        )
        return {hidden.get(id, id) for (id,) in await self._db.fetch(found)}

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
