"""The connection to SQLite or PostgreSQL, and the one writer that commits in groups."""

import asyncio
import contextvars
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import create_async_engine

from storage.errors import StorageError, StorageUnavailable

T = TypeVar("T")
Item = TypeVar("Item")
Row = sa.Row[*tuple[Any, ...]]
Handler = Callable[[sa.Connection, list[Any]], Sequence[Any]]
_Write = tuple[Handler, Any, asyncio.Future[Any]]

BUSY_SECONDS = 10
POSTGRES_WAITS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
}
"""Without these, a server that vanishes leaves a query waiting for hours."""
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)


def _outage(error: Exception) -> StorageUnavailable:
    cause = str(getattr(error, "orig", error)).splitlines()[0]
    unavailable = StorageUnavailable(f"The database cannot be used right now: {cause}")
    unavailable.__cause__ = error
    return unavailable


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take ON CONFLICT, which both databases spell alike."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def prepare_sqlite(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    for pragma in (f"busy_timeout={BUSY_SECONDS * 1000}", "synchronous=FULL", "secure_delete=ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def prepare_postgres(connection: Any, _: object) -> None:
    """A worker that freezes or loses power inside a transaction must not keep the others waiting on its locks."""
    cursor = connection.cursor()
    cursor.execute(f"SET idle_in_transaction_session_timeout = {BUSY_SECONDS * 1000}")
    cursor.close()
    connection.commit()


def blocking_engine(url: sa.URL) -> sa.Engine:
    """For long jobs that run in a thread of their own."""
    wait = {"timeout": BUSY_SECONDS} if url.get_backend_name() == "sqlite" else {"connect_timeout": 5}
    return sa.create_engine(url, poolclass=sa.NullPool, connect_args=wait, hide_parameters=True)


class Database:
    """`url` is `sqlite:///PATH` or `postgresql://…`. Outages are raised as StorageUnavailable."""

    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError) as error:
            raise StorageError(
                "THREADCREW_DATABASE_URL is no URL. Write postgresql://USER@HOST/NAME."
            ) from error
        if parsed.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
            raise StorageError("THREADCREW_DATABASE_URL must start with postgresql://.")
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        self.url = parsed.set(drivername="sqlite" if self.is_sqlite else "postgresql+psycopg")
        options: dict[str, Any] = {
            "json_serializer": lambda value: orjson.dumps(value).decode(),
            "json_deserializer": orjson.loads,
            "hide_parameters": True,
            "connect_args": {} if self.is_sqlite else POSTGRES_WAITS,
        }
        driver = self.url.set(drivername="sqlite+aiosqlite") if self.is_sqlite else self.url
        self.engine = create_async_engine(driver, pool_size=2, **options)
        self._reader = create_async_engine(
            driver,
            pool_size=4,
            max_overflow=0,
            isolation_level="AUTOCOMMIT",
            pool_reset_on_return=None,
            **options,
        )
        for engine in (self.engine, self._reader):
            sa.event.listen(
                engine.sync_engine, "connect", prepare_sqlite if self.is_sqlite else prepare_postgres
            )
        self._queued: list[_Write] = []
        self._writer: asyncio.Task[None] | None = None

    async def fetch(self, statement: sa.Executable, values: Mapping[str, Any] | None = None) -> Sequence[Row]:
        try:
            async with self._reader.connect() as connection:
                return (await connection.execute(statement, values)).all()
        except _OUTAGES as error:
            raise _outage(error) from error

    async def first(self, statement: sa.Executable, values: Mapping[str, Any] | None = None) -> Row | None:
        return next(iter(await self.fetch(statement, values)), None)

    async def execute(self, statement: sa.Executable) -> int:
        """Commit one statement, and give the number of rows that it changed."""
        counted = statement.execution_options(preserve_rowcount=True)
        return await self.transact(lambda connection: connection.execute(counted).rowcount)

    async def transact(self, job: Callable[[sa.Connection], T]) -> T:
        """Run `job` atomically and wait for the commit. It may be run twice, so it must touch nothing else."""
        result: T = await self.submit(_each, job)
        return result

    def submit(
        self, handler: Callable[[sa.Connection, list[Item]], Sequence[T]], item: Item
    ) -> asyncio.Future[T]:
        """As `transact`, but all items waiting for one handler reach it together. It gives a result for each."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queued.append((handler, item, future))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write(), context=contextvars.Context())  # it serves all
        return future

    async def _write(self) -> None:
        while self._queued:
            group, self._queued = self._queued, []
            await self._commit(group)

    async def _commit(self, group: list[_Write]) -> None:
        try:
            async with self.engine.begin() as connection:
                outcomes = await connection.run_sync(self._apply, group)
        except Exception as error:  # noqa: BLE001 - handed to those who wait
            if len(group) > 1 and not isinstance(error, _OUTAGES):
                for write in group:  # one bad write must not fail its neighbours
                    await self._commit([write])
                return
            for _, _, future in group:
                if not future.done():
                    future.set_exception(_outage(error) if isinstance(error, _OUTAGES) else error)
        else:
            for future, result in outcomes:
                if not future.done():
                    future.set_result(result)

    def _apply(self, connection: sa.Connection, group: list[_Write]) -> list[tuple[asyncio.Future[Any], Any]]:
        if self.is_sqlite:
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # so that what a job reads holds until it writes
        by_handler: dict[Handler, list[_Write]] = {}
        for write in group:
            by_handler.setdefault(write[0], []).append(write)
        outcomes: list[tuple[asyncio.Future[Any], Any]] = []
        # One order in every worker, so that two groups cannot deadlock.
        for handler in sorted(by_handler, key=lambda handler: (handler.__module__, handler.__name__)):
            writes = by_handler[handler]
            results = handler(connection, [item for _, item, _ in writes])
            outcomes += zip((future for _, _, future in writes), results, strict=True)
        return outcomes

    async def close(self) -> None:
        if self._writer:
            await self._writer
        await self.engine.dispose()
        await self._reader.dispose()


def _each(connection: sa.Connection, jobs: list[Callable[[sa.Connection], Any]]) -> list[Any]:
    return [job(connection) for job in jobs]
