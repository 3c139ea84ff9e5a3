"""Tool calls that wait for a person, and what was decided."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row
from storage.deliveries import add_delivery
from storage.runs import Enqueue
from storage.tables import approvals

_PENDING = approvals.c.status == sa.literal_column("'pending'")


class Approvals:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def get(self, id: str) -> Row | None:
        return await self._db.first(sa.select(approvals).where(approvals.c.id == id))

    async def for_call(self, run: str, call: str) -> Row | None:
        return await self._db.first(
            sa.select(approvals).where(approvals.c.run == run, approvals.c.call == call)
        )

    async def pending(self, run: str) -> Sequence[Row]:
        return await self._db.fetch(sa.select(approvals).where(approvals.c.run == run, _PENDING))

    async def overdue(self) -> Sequence[Row]:
        return await self._db.fetch(sa.select(approvals).where(_PENDING, approvals.c.expires < time.time()))

    async def request(self, row: dict[str, Any], delivery: dict[str, Any] | None) -> None:
        def job(connection: sa.Connection) -> None:
            connection.execute(approvals.insert(), row | {"status": "pending"})
            if delivery:
                add_delivery(connection, delivery)

        await self._db.transact(job)

    async def decide(self, id: str, status: str, by: str, reason: str, resume: Enqueue) -> bool:
        """Record the first decision and queue the run again. False for any later one."""
        change = approvals.update().where(approvals.c.id == id, _PENDING)

        def job(connection: sa.Connection) -> bool:
            first = bool(
                connection.execute(change.values(status=status, decided_by=by, reason=reason)).rowcount
            )
            if first:
                resume(connection)
            return first

        return await self._db.transact(job)
