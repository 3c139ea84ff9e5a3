"""The turn queue on DBOS: one turn at a time in a thread, threads side by side. The only module that knows DBOS.

A workflow takes a run id and has no steps: the run's own log is what a resumed turn reads.
"""

import asyncio
from collections.abc import Awaitable, Callable

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, EnqueueOptions

from harnesses.ids import new_id
from storage.database import Database, prepare_sqlite
from storage.runs import Enqueue

QUEUE = "turns"
VERSION = "1"  # DBOS recovers only workflows of its own version, so an upgrade must not change this
POLL_SECONDS = 0.5


class DurableQueue:
    def __init__(
        self, db: Database, take: Callable[[str], Awaitable[None]], executor: str, at_once: int
    ) -> None:
        self._take, self._executor, self._at_once = take, executor, at_once
        self._engine = sa.create_engine(db.url, pool_size=4, max_overflow=4, pool_pre_ping=not db.is_sqlite)
        if db.is_sqlite:
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        self._threads: dict[str, str] = {}
        self._client: DBOSClient

    async def start(self) -> None:
        @DBOS.workflow(name="turn", max_recovery_attempts=None)
        async def turn(run: str) -> None:
            await self._take(run)

        DBOS(
            config={
                "name": "threadcrew",
                "system_database_url": self._engine.url.render_as_string(hide_password=False),
                "system_database_engine": self._engine,
                "application_version": VERSION,
                "executor_id": self._executor,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()  # on the loop, which is how DBOS learns where to run turns; nothing is served yet
        await DBOS.register_queue_async(
            QUEUE,
            partition_concurrency=1,
            worker_concurrency=self._at_once,
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update",
        )
        self._client = DBOSClient(
            system_database_engine=self._engine, application_name="threadcrew", lazy=True
        )

    def entry(self, run: str, thread: str) -> Enqueue:
        options: EnqueueOptions = {
            "workflow_name": "turn",
            "queue_name": QUEUE,
            "workflow_id": new_id(),  # SQLite before 3.42 orders a second's workflows by id
            "queue_partition_key": thread,
            "app_version": VERSION,
        }

        def enqueue(connection: sa.Connection) -> None:
            self._client.enqueue_in_transaction(connection, options, run)

        return enqueue

    def wake(self, run: str) -> None:
        DBOS.wake_queue(QUEUE)

    async def close(self) -> None:
        await asyncio.to_thread(DBOS.destroy, destroy_registry=True)
        self._engine.dispose()


def _prepare_sqlite(connection: object, record: object) -> None:
    prepare_sqlite(connection, record)
    connection.isolation_level = "IMMEDIATE"  # type: ignore[attr-defined]
    connection.execute("PRAGMA foreign_keys=ON")  # type: ignore[attr-defined]
