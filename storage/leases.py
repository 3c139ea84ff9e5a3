"""Leases: who is alive, and who alone may do a job. They run on the database's clock, not the workers'."""

import time
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from storage.database import Database, Row, upsert
from storage.tables import leases


class Leases:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _now(self) -> sa.ColumnElement[float]:
        if self._db.is_sqlite:
            return sa.literal(time.time())
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)

    async def hold(
        self, holder: str, names: Collection[str], seconds: float, marks: Mapping[str, float]
    ) -> None:
        """Renew or take each lease that nobody else holds, and store `marks` on those that were ours."""

        def job(connection: sa.Connection) -> None:
            for name in sorted(names):
                ours, new = leases.c.holder == holder, {"holder": holder, "expires": self._now() + seconds}
                mark = sa.case((ours, marks[name]), else_=leases.c.mark) if name in marks else leases.c.mark
                take = upsert(connection, leases).values(name=name, **new)
                free = ours | (leases.c.expires < self._now())
                connection.execute(
                    take.on_conflict_do_update(index_elements=["name"], set_=new | {"mark": mark}, where=free)
                )

        await self._db.transact(job)

    async def all(self) -> Sequence[Row]:
        """Each with `live`, which is false once it has run out."""
        return await self._db.fetch(sa.select(leases, (leases.c.expires >= self._now()).label("live")))

    async def release(self, **which: str) -> None:
        """End now the leases with this `holder` or `name`; with neither, all."""
        await self._db.execute(leases.update().filter_by(**which).values(expires=0))

    async def drop(self, name: str) -> None:
        await self._db.execute(leases.delete().where(leases.c.name == name, leases.c.expires < self._now()))
