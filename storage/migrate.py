"""Bring a database to the schema that this code expects."""

import asyncio
from pathlib import Path

import sqlalchemy as sa

from storage.database import BUSY_SECONDS, Database
from storage.errors import StorageError

MIGRATIONS = Path(__file__).with_name("migrations")
_LOCK = 0x7C4E3  # any number, as long as all workers use the same


def revisions() -> list[str]:
    """Oldest first. A revision's file is named after it, so the usual start need not import Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return found


async def migrate(db: Database) -> None:
    """Safe beside other processes that do the same. Refuses a schema from a newer release."""
    try:
        await asyncio.to_thread(_migrate, db)
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise StorageError(f"Cannot open the database {db.url.render_as_string()}: {cause}") from error


def _migrate(db: Database) -> None:
    wait = {"timeout": BUSY_SECONDS} if db.is_sqlite else {"connect_timeout": 5}
    with sa.create_engine(db.url, poolclass=sa.NullPool, connect_args=wait).begin() as connection:
        found = current_revision(connection)
        if found == revisions()[-1]:
            return
        if found and found not in revisions():
            raise StorageError(f"The database has format {found}, from a newer Threadcrew. Upgrade this one.")
        if db.is_sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
        _upgrade(connection)


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
