"""Hints from one worker to the others, over PostgreSQL's NOTIFY. Any may be lost, so nothing relies on one."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from storage.database import Database
from storage.engines import POSTGRES_WAITS
from storage.errors import StorageUnavailable

CHANNEL = "threadcrew"
MAX_BYTES = 7999

_NOTIFY = sa.text(f"SELECT pg_notify('{CHANNEL}', hint) FROM unnest(CAST(:hints AS text[])) AS hint")


class Signals:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def send(self, hints: Sequence[str]) -> None:
        await self._db.fetch(_NOTIFY, {"hints": list(hints)})

    async def listen(self, heard: Callable[[str], None]) -> None:
        """Pass on every hint, our own included, until the connection is lost."""
        import psycopg

        waits = {name: str(value) for name, value in POSTGRES_WAITS.items()}
        url = self._db.url.set(drivername="postgresql").update_query_dict(waits).render_as_string(False)
        try:
            async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
                await connection.execute(f"LISTEN {CHANNEL}")
                async for notice in connection.notifies():
                    heard(notice.payload)
        except psycopg.OperationalError as error:
            raise StorageUnavailable("The connection for hints from other workers was lost.") from error
