"""The analyst through the real command and through a platform: values, pages, CSV and the scratch store."""

from decimal import Decimal

from harnesses.rows import unpack
from tests.support.install import running, threadcrew, write_install
from tests.support.memory_platform import MemoryPlatform
from tests.support.model import call, calls, say

TEAM = {"name": "desk", "specialists": {"analyst": {"tools": ["sales"]}}}


def install(folder):
    rows = "".join(f"{9007199254740992 + n};=A{n};31.01.2026;1.000,{n:03}\n" for n in range(1, 151))
    (folder / "orders.csv").write_text(f"id;name;day;price\n{rows}Made by the till\n")
    return write_install(folder, TEAM, resources={"sales": {"sql": "orders.csv"}})


async def test_query_takes_a_resource_or_a_path_and_says_what_it_skipped(tmp_path):
    install(tmp_path)
    listed = await threadcrew(tmp_path, "query", "--json", "sales", "FROM orders")
    assert [listed.json[key] for key in ("first", "last", "total")] == [1, 100, 150]
    assert '[9007199254740993,"=A1","2026-01-31",1000.001]' in listed.out and "Made by the till" in listed.err
    refused = await threadcrew(tmp_path, "query", "orders.csv", "DROP TABLE orders")
    assert refused.code == 1 and "read-only" in refused.err and "Traceback" not in refused.err


async def test_pages_hold_still_and_the_scratch_store_lasts_across_restarts(tmp_path, model):
    model.script(
        calls(
            ("query", {"sql": "CREATE TABLE tasks (id INTEGER PRIMARY KEY, title TEXT, status TEXT)"}),
            ("query", {"sql": "INSERT INTO tasks (status) VALUES ('open'), ('done'), ('open')"}),
            ("query", {"sql": "FROM orders"}),
        ),
        say("Here they are.", when="Inserted 3 row(s)."),
        call("query", {"sql": "SELECT count(*) FROM tasks WHERE status = 'open'"}, when="tasks(id key"),
        say("2 are open.", when="count_star()\n2"),
    )
    install(tmp_path)
    first = await threadcrew(tmp_path, "ask", "--thread", "a", "Keep three tasks, and list the orders")
    assert 'rows 1-100 of 150 (page 1 of 2, say "show more" for the next page)' in first.out
    (tmp_path / "orders.csv").write_text("id\n1\n")
    more = await threadcrew(tmp_path, "ask", "--thread", "a", "--json", "Show more!")
    assert unpack([f"[{more.out}]".encode()])[0]["tables"][0]["rows"][-1] == [
        *(9007199254741142, "=A150", "2026-01-31", Decimal("1000.150"))
    ]
    later = await threadcrew(tmp_path, "ask", "--thread", "b", "How many tasks are open?")
    assert "2 are open." in later.out and "Not found" not in later.out


async def test_download_csv_gives_every_row(tmp_path, model):
    model.script(call("query", {"sql": "FROM orders"}), say("Here they are."))
    async with running(install(tmp_path), chat := MemoryPlatform()) as app:
        await chat.say("List the orders")
        await app.tasks.wait()
        offer = next(post for post in chat.posts() if "Download CSV" in repr(post))
        await chat.click(offer, "Download CSV")
        await app.tasks.wait()
    (file,) = (part for post in chat.posts() for part in post.parts if hasattr(part, "data"))
    lines = file.data.decode("utf-8-sig").splitlines()
    assert (len(lines), lines[-1]) == (151, "9007199254741142,'=A150,2026-01-31,1000.150")
