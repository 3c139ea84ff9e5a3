"""Saved eval cases. A verified question with its SQL is one of them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage.admin.audit import Act, revise
from storage.admin.tables import cases
from storage.database import Database, Row


class Cases:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def of(self, team: str) -> Sequence[Row]:
        return await self._db.fetch(sa.select(cases).where(cases.c.team == team).order_by(cases.c.id))

    async def verified(self) -> Sequence[Row]:
        return await self._db.fetch(sa.select(cases).where(cases.c.verified).order_by(cases.c.id))

    async def change(self, act: Act, *, drop: Sequence[str], add: Sequence[dict[str, Any]] = ()) -> None:
        def job(connection: sa.Connection) -> None:
            connection.execute(cases.delete().where(cases.c.id.in_(drop)))
            if add:
                connection.execute(
                    cases.insert(), [row | {"person": act.person, "author": act.author} for row in add]
                )

        await revise(self._db, [act], job)
