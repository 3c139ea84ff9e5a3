"""Backup, restore and move."""

import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest
import sqlalchemy as sa
from filelock import FileLock

from bot import settings
from bot.cli import operate
from bot.errors import Refusal
from storage import copying
from storage.errors import StorageError
from storage.tables import CleanText, metadata
from tests.support import until
from tests.support.install import running, serving, stored, threadcrew, write_install
from tests.support.memory_platform import MemoryPlatform
from tests.support.model import say
from tests.support.rows import contents, new_run

AWKWARD = {
    CleanText: "Zoë 🙂 '%s\\",
    sa.BigInteger: 2**40,
    sa.Double: 1799062839.413391,
    sa.Boolean: True,
    sa.LargeBinary: bytes(range(256)),
    sa.JSON: {"é": [None, 1.5, 2**60, "\0"]},
}


async def fill(db):
    for table in metadata.sorted_tables:
        row = {column.name: AWKWARD[type(column.type)] for column in table.columns}
        await db.execute(table.insert().values(row))


async def test_every_value_of_every_table_comes_back(store, tmp_path):
    await fill(store.db)
    await store.runs.accept(new_run("plain", ended=1))
    await store.deliveries.finish("plain", 0, {})
    before = await contents(store.db)
    copying.backup(store.db.url, file := tmp_path / "a #1?.db")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for table in metadata.sorted_tables:
        await store.db.execute(table.delete())
    copying.restore(file, store.db.url)
    assert await contents(store.db) == before


async def test_a_backup_beside_writes_is_of_one_moment(store, tmp_path):
    await store.runs.accept(new_run("first"))
    saving = asyncio.create_task(asyncio.to_thread(copying.backup, store.db.url, tmp_path / "copy.db"))
    for number in range(100_000):
        await store.runs.accept(new_run(f"r{number}", thread=f"chat:general:{number}"))
        if saving.done():
            break
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        counts = {
            copy.execute(f"SELECT count(*) FROM {name}").fetchone()
            for name in ("runs", "threads", "deliveries")
        }
    assert await saving and len(counts) == 1


async def test_a_restore_revives_no_key_approval_or_answered_message(store, tmp_path):
    await store.keys.add("ci", "old", None, 0)
    await store.runs.accept(new_run("r"))
    await store.approvals.request({"id": "a", "run": "r", "expires": 2e9}, None)
    copying.backup(store.db.url, file := tmp_path / "copy.db")
    await store.keys.change("ci", digest="rotated")
    await store.runs.accept(new_run("later"))
    for _ in range(2):
        copying.restore(file, store.db.url)
    assert await store.keys.valid("old") is None and await store.keys.valid("rotated")
    assert (await store.approvals.get("a")).status == "expired" and await store.runs.get("later") is None
    assert await store.deliveries.dealt_with(["key-later", "key-new"]) == {"key-later"}


async def test_an_answer_given_since_the_backup_is_not_posted_again(tmp_path, model):
    model.script(say("Answer.", gate=(go := asyncio.Event())), say("Answer.", delay=0.8))  # time for a card
    async with running(write_install(tmp_path), chat := MemoryPlatform()) as app:
        await chat.say("Question")
        await until(lambda: model.requests)
        copying.backup(app.store.db.url, tmp_path / "copy.db")
        go.set()
        await app.tasks.wait()
        copying.restore(tmp_path / "copy.db", app.store.db.url)
        await app.turns.take((await app.store.runs.runnable())[0].id)
        await app.tasks.wait()
    assert chat.text().count("Answer.") == chat.text().count("Finished") == 1


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_a_wrong_file_is_refused_and_costs_nothing(store, tmp_path):
    await fill(store.db)
    before = await contents(store.db)
    copying.backup(store.db.url, good := tmp_path / "good.db")
    for data in (b"", b"not a database" * 100, good.read_bytes()[:9000]):
        (bad := tmp_path / "bad.db").write_bytes(data)
        with pytest.raises(StorageError, match="backup"):
            copying.restore(bad, store.db.url)
    for path, told in ((good, "exists"), (tmp_path / "none" / "a.db", "Cannot write")):
        with pytest.raises(StorageError, match=told):
            copying.backup(store.db.url, path)
    assert await contents(store.db) == before


@pytest.mark.timeout(300)
async def test_a_move_takes_everything_along_and_the_new_server_finishes_its_turns(
    tmp_path, model, postgres, monkeypatch
):
    file = write_install(tmp_path)
    with pytest.raises(Refusal, match="There is no database at"):
        await operate.backup(settings.load(file), tmp_path / "a.db")
    model.script(say("", gate=asyncio.Event()), say("Moved."))
    async with running(file, chat := MemoryPlatform()) as app:
        message = await chat.say("Question")
        await until(lambda: model.requests)
        await app.store.leases.hold("old", ["platform:slack"], 60, {})
        await app.store.leases.hold("old", ["platform:slack"], 60, {"platform:slack": 7})
    async with stored(file) as store:
        await store.db.execute(metadata.tables["runs"].update().values(held=0, created=1))
        before = await contents(store.db)
    with FileLock(tmp_path / ".threadcrew" / "threadcrew.db.lock"), pytest.raises(Refusal, match="Another"):
        await operate.move(settings.load(file), postgres)
    assert (await threadcrew(tmp_path, "move", postgres)).code == 0
    with pytest.raises(StorageError, match="already in use"):
        await operate.move(settings.load(file), postgres)
    monkeypatch.setenv("THREADCREW_DATABASE_URL", postgres)
    async with stored(file) as store:
        assert await contents(store.db) == before
        assert [(row.mark, row.live) for row in await store.leases.all()] == [(7, False)]
        async with serving(tmp_path):

            async def answer():
                return (await store.runs.by_key(message.id)).answer

            assert await until(answer, 60) == "Moved."
