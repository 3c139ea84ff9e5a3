import pytest

from storage.database import Database
from storage.migrate import migrate
from storage.store import Store


@pytest.fixture
async def db(database):
    """An empty database of each kind."""
    yield (db := Database(database))
    await db.close()


@pytest.fixture
async def store(db, tmp_path):
    await migrate(db, tmp_path / "backups")
    return Store(db)
