"""Named bytes that outlive a run, each with a version so that two writers cannot lose an update."""

import time

import sqlalchemy as sa

from storage.database import Database, upsert
from storage.tables import states

_WHICH = (states.c.owner == sa.bindparam("of")) & (states.c.name == sa.bindparam("called"))
_VERSION = sa.select(states.c.version).where(_WHICH)
_LOAD = sa.select(states.c.version, states.c.data).where(_WHICH)


class States:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def version(self, owner: str, name: str) -> int:
        row = await self._db.first(_VERSION, {"of": owner, "called": name})
        return int(row.version) if row else 0

    async def load(self, owner: str, name: str) -> tuple[int, bytes]:
        row = await self._db.first(_LOAD, {"of": owner, "called": name})
        return (row.version, row.data) if row else (0, b"")

    async def save(self, owner: str, name: str, data: bytes, replaces: int) -> bool:
        new = {"version": replaces + 1, "data": data, "saved": time.time()}

        def job(connection: sa.Connection) -> bool:
            if replaces:
                change = states.update().where(_WHICH, states.c.version == replaces).values(new)
                return bool(connection.execute(change, {"of": owner, "called": name}).rowcount)
            insert = upsert(connection, states).values(owner=owner, name=name, **new).on_conflict_do_nothing()
            return connection.scalar(insert.returning(states.c.version)) is not None

        return await self._db.transact(job)
