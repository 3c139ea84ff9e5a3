"""API keys. Only their hashes are kept, and a name is never given out twice."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from storage.database import Database, Row, upsert
from storage.tables import keys

_VALID = sa.select(keys).where(keys.c.digest == sa.bindparam("digest"), keys.c.revoked == 0)


class Keys:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, name: str, digest: str, teams: list[str] | None, per_hour: int) -> bool:
        """False if the name is taken."""
        row = {"name": name, "digest": digest, "teams": teams, "per_hour": per_hour, "created": time.time()}

        def job(connection: sa.Connection) -> bool:
            insert = upsert(connection, keys).on_conflict_do_nothing().returning(keys.c.name)
            return connection.scalar(insert, row) is not None

        return await self._db.transact(job)

    async def valid(self, digest: str) -> Row | None:
        return await self._db.first(_VALID, {"digest": digest})

    async def all(self) -> Sequence[Row]:
        return await self._db.fetch(sa.select(keys).order_by(keys.c.name))

    async def change(self, name: str, **values: Any) -> bool:
        """False if there is no such key, or it was revoked."""
        return bool(await self._db.execute(keys.update().filter_by(name=name, revoked=0).values(values)))
