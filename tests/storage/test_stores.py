"""Each store, on each database."""

import asyncio

import pytest
import sqlalchemy as sa

from storage import files
from storage.database import Database
from storage.errors import StorageError, StorageUnavailable
from storage.log import LogWrite
from storage.store import Store
from tests.support import until
from tests.support.rows import new_run


@pytest.fixture
async def peer(store, database):
    """The same database, as another worker sees it."""
    yield Store(db := Database(database))
    await db.close()


def entry(run, seq):
    return {"run": run, "seq": seq, "data": b"\0%d" % seq}


async def test_a_message_is_accepted_once_with_its_place_in_the_queue_or_not_at_all(store, peer):
    def refuse(_):
        raise ValueError

    copies = [each.runs.accept(new_run(f"r{n}", key="k")) for n, each in enumerate([store, peer] * 3)]
    bad, *accepted = await asyncio.gather(
        store.runs.accept(new_run("bad", enqueue=refuse)), *copies, return_exceptions=True
    )
    assert isinstance(bad, ValueError) and sorted(accepted) == [False] * 5 + [True]
    assert await store.runs.get("bad") is None and await store.runs.load("chat:ann", "chat:x") == (1, 1, 0)
    assert await store.deliveries.unfinished("chat") == [(await store.runs.by_key("k")).id]
    await store.runs.accept(new_run("odd", question="a\0b 🙂", person="chat:bob"))
    assert (await store.runs.get("odd")).question == "a\ufffdb 🙂"
    assert (await store.threads.get("chat:general:t")).crowded


async def test_only_the_latest_attempt_writes_the_log(store, peer):
    await store.runs.accept(new_run("r"))
    assert (await store.runs.claim("r")).first and await store.log.append(LogWrite("r", 1, [entry("r", 0)]))
    assert await peer.runs.claim("r", held=5) is None  # a terminal command leaves it alone
    assert (await peer.runs.claim("r")).run.crashes == 2
    assert not await store.log.append(LogWrite("r", 1, [entry("r", 1)], ending={"ended": 1}))
    assert await peer.log.append(
        LogWrite("r", 2, [entry("r", 1)], ending={"ended": 2, "status": "succeeded"})
    )
    assert await store.log.read("r") == [b"\x000", b"\x001"] and await store.runs.claim("r") is None
    assert [tuple(row) for row in await store.runs.progress(["r", "none"])] == [("r", "succeeded", "", 1)]
    assert not await store.runs.stop("r", None) and not await store.runs.runnable()


async def test_a_delivery_stays_open_if_its_run_went_on_meanwhile(store):
    await store.runs.accept(new_run("r"))
    version = (await store.deliveries.get("r")).version
    for _ in range(2):
        await store.runs.claim("r")
    assert not await store.deliveries.finish("r", version, {"card": "m1"})
    assert await store.deliveries.backlog() == {"chat": 1}
    assert (
        await store.deliveries.finish("r", version + 1, {"card": "m1"})
        and not await store.deliveries.backlog()
    )
    assert await store.deliveries.run_with_ref("chat:general", "m1") == "r"
    assert not await store.deliveries.add(new_run("r").delivery)
    assert await store.deliveries.dealt_with([*map(str, range(12_000)), "key-r"]) == {"key-r"}


async def test_one_decision_and_one_turn_of_a_page_win(store, peer):
    await store.runs.accept(new_run("r"))
    await store.runs.claim("r")
    await store.approvals.request({"id": "a", "run": "r", "call": "c", "expires": 1}, None)
    result = {"id": "t", "thread": "chat:general:t", "run": "r", "about": {}}
    chunks = [{"result": "t", "number": number, "data": bytes([number])} for number in range(3)]
    await store.log.append(LogWrite("r", 1, results=[result], chunks=chunks, ending={"status": "waiting"}))
    assert [row.id for row in await store.approvals.overdue()] == ["a"] and not await store.runs.runnable()
    resumed = []
    decisions = (each.approvals.decide("a", "approved", "me", "", resumed.append) for each in (store, peer))
    assert sum(await asyncio.gather(*decisions)) == len(resumed) == len(await store.runs.runnable()) == 1
    assert (
        sum(await asyncio.gather(*(each.results.advance("t", 0, 200, None) for each in (store, peer)))) == 1
    )
    assert await store.results.chunks("t", range(1, 3)) == [b"\1", b"\2"]


async def test_states_lose_no_update_and_files_stay_in_their_thread(store, peer, monkeypatch):
    for version in (0, 1):
        saves = (each.states.save("thread:t", "n", b"%d" % version, version) for each in (store, peer))
        assert sum(await asyncio.gather(*saves)) == 1
    assert await store.states.load("thread:t", "n") == (2, b"1")
    monkeypatch.setattr(files, "THREAD_BYTES", 5)
    given = [("t", "r1", "f1", "same"), ("u", "r2", "f2", "same"), ("t", "r1", "f3", "other")]
    added = [
        await store.files.add(thread, run, {"id": id, "role": "upload", "digest": digest}, b"abc")
        for thread, run, id, digest in given
    ]
    assert added == [True, True, False] and await store.files.read("t", "f2") is None
    await store.erasure.files_of("r1")
    assert [await store.files.read(*which) for which in (("t", "f1"), ("u", "f2"))] == [None, b"abc"]


async def test_keys_threads_and_schedules(store):
    assert [await store.keys.add("ci", digest, ["desk"], 0) for digest in "ab"] == [True, False]
    assert (await store.keys.valid("a")).teams == ["desk"] and await store.keys.change("ci", revoked=1)
    assert await store.keys.valid("a") is None and not await store.keys.change("ci", digest="c")
    for id, thread in enumerate(("chat:one:a", "chat:two:a", "chat:one:b")):
        await store.runs.accept(new_run(f"r{id}", thread=thread))
    assert [row.channel for row in await store.threads.channels("chat", 9)] == ["chat:one", "chat:two"]
    assert [row.id for row in await store.threads.active_since("chat", 0, 1)] == ["chat:one:b"]
    for id, due in (("late", 9), ("due", 2), ("paused", 1)):
        await store.schedules.add({"id": id, "platform": "chat", "due": due, "paused": id == "paused"})
    assert [row.id for row in await store.schedules.due("chat", 5)] == ["due"]


async def test_a_lease_has_one_holder_and_keeps_its_mark_for_the_next(store, peer):
    async def lease():
        (row,) = await store.leases.all()
        return row.holder, row.mark, row.live

    await asyncio.gather(store.leases.hold("a", ["job"], 60, {}), peer.leases.hold("b", ["job"], 60, {}))
    first, second = sorted("ab", key=(await lease())[0].__ne__)
    await store.leases.hold(first, ["job"], 60, {"job": 7})
    await store.leases.hold(second, ["job"], 60, {"job": 9})
    await store.leases.release(holder=second)
    await store.leases.drop("job")
    assert await lease() == (first, 7, True)
    await store.leases.hold(first, ["job"], -1, {})
    assert await lease() == (first, 7, False)
    await store.leases.hold(second, ["job"], 60, {"job": 9})
    assert await lease() == (second, 7, True)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
async def test_hints_reach_other_workers_and_a_lost_connection_is_an_outage(store, peer):
    listening = asyncio.create_task(peer.signals.listen((heard := []).append))

    async def arrives():
        await store.signals.send(["", "é" * 3000])
        return "é" * 3000 in heard

    await until(arrives)
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    await peer.db.fetch(
        sa.text(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    )
    for broken in (listening, store.runs.get("r")):
        with pytest.raises(StorageUnavailable):
            await broken
    assert await store.runs.get("r") is None
    # So a worker that freezes in a transaction holds no lock for long.
    assert (
        await store.db.transact(lambda c: c.scalar(sa.text("SHOW idle_in_transaction_session_timeout")))
        == "10s"
    )


async def test_an_absent_server_is_an_outage_that_names_no_password(closed_port):
    db = Database(f"postgresql://me:hunter2@127.0.0.1:{closed_port}/crew")
    for attempt in (Store(db).runs.get("r"), Store(db).runs.accept(new_run("r"))):
        with pytest.raises(StorageUnavailable) as outage:
            await attempt
        assert "hunter2" not in str(outage.value)
    await db.close()
    with pytest.raises(StorageError, match="must start with postgresql"):
        Database("mysql://me@db/crew")
