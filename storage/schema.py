"""The formats of the database, and Alembic's steps from one to the next."""

from functools import cache
from pathlib import Path

import sqlalchemy as sa

from storage.errors import StorageError

MIGRATIONS = Path(__file__).with_name("migrations")


@cache
def revisions() -> list[str]:
    """Oldest first. A revision's file is named after it, so the usual start need not import Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return found


def check_revision(found: str | None) -> str | None:
    if found and found not in revisions():
        raise StorageError(f"The database has format {found}, from a newer Threadcrew. Upgrade this one.")
    return found


def upgrade(connection: sa.Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
