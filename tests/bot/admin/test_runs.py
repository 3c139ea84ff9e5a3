"""Runs, outcomes, usage, the home page and memory: what each person is shown."""

import math

import orjson
import pytest

from bot.admin import outcomes
from bot.commands import runs
from bot.commands.table import TABLE
from harnesses.memory import Item, items
from storage.admin import drop_runs, erase_channel, erase_person
from tests.support.admin import DESK, obedient
from tests.support.memory_platform import text_of
from tests.support.model import call, fail, say


async def test_runs_hides_what_the_reader_could_not_read(database, crew, model):
    model.script(fail(400, "no such luck", when="Break", times=math.inf), obedient())
    await crew.ask("In a DM", channel="dm")
    hidden = await crew.last_run()
    await crew.ask("In secret", channel="secret")
    await crew.ask("Break")
    await crew.ask("In the open")
    listed = await crew.do("runs")
    rows = [line.split(" | ") for line in text_of(listed).splitlines()[1:3]]
    assert [(row[2], *row[4:]) for row in rows] == [
        ("memory", "120", "In the open", "Finished"),
        ("memory", "0", "Break", "Failed"),
    ]
    assert "DM" not in text_of(listed) and "secret" not in text_of(listed)
    card = (await crew.click(listed, "Open 2")).parts[-1]
    assert card.open and card.outro[-1].startswith("Error ") and "no such luck" in card.outro[-1]
    for command in (f"run {hidden.id}", f"verify {hidden.id}", f"rate {hidden.id} down"):
        assert "no such run" in await crew.read(command)
    assert "In a DM" in await crew.read(f"run {hidden.id}", who="ann")
    assert "In the open" not in await crew.read("runs failed")


@pytest.mark.parametrize("which", ["", "here", "mine"])
async def test_older_reaches_every_run_once(crew, model, monkeypatch, which):
    model.script(obedient())
    monkeypatch.setattr(runs, "BATCH", 4)
    monkeypatch.setattr(runs, "MAX_READ", 12)
    for number in range(18):
        await crew.ask(
            f"Q{number}", who="admin" if number % 3 else "ann", channel="general" if number % 3 else "dm"
        )
    pages = [await crew.do(f"runs {which}")]
    while pages[-1].parts[-1].kind == "buttons" and pages[-1].parts[-1].buttons[-1].label == "Older":
        pages.append(await crew.click(pages[-1], "Older"))
    asked = [row[5] for page in pages for part in page.parts if part.kind == "table" for row in part.rows]
    assert len(pages) > 1 and asked == [f"Q{number}" for number in range(17, 0, -1) if number % 3]


async def test_thumbs_feed_gaps_and_the_rate_by_version(database, crew, model):
    model.script(obedient())
    await crew.ask("First", "one")
    await crew.ask("Private", "two", channel="dm")
    first, private = (next(p for p in crew.chat.posts(t) if "ALPHA" in text_of(p)) for t in ("one", "two"))
    await crew.send(await crew.click(first, "👎", who="ann"), "ann", reason="Wrong year.")
    await crew.click(first, "👎", who="ann")
    await crew.click(first, "👍", who="bob")
    await crew.click(private, "👎", who="ann")
    await crew.edit("desk prime", instructions="Better.")
    await crew.do("publish")
    await crew.ask("Second")
    await outcomes.record(crew.app, run := await crew.last_run(), "api:key", True, "api")
    gaps = await crew.read("gaps")
    assert "First | thumbs-down: Wrong year." in gaps and "Private" not in gaps
    assert "desk | v2 | 1 | 1 | 100%\ndesk | v1 | 3 | 1 | 33%" in await crew.read("usage version")
    await crew.click(first, "👍", who="ann")
    await outcomes.withdraw(crew.app, run, "api:key", True)
    assert "no gaps" in await crew.read("gaps") and "v2" not in await crew.read("usage version")
    assert "ann (memory:ann) | 3 | 360 | $0.0002" in await crew.read("usage person 1")


@pytest.mark.parametrize("how", ["person", "channel", "expiry"])
async def test_erasing_leaves_no_verdict_behind(database, crew, model, how):
    model.script(obedient())
    await crew.ask()
    run = await crew.last_run()
    await crew.do(f"rate {run.id} down Too vague.", who="bob")
    erase, id = {
        "person": (erase_person, run.person),
        "channel": (erase_channel, run.channel),
        "expiry": (drop_runs, [run.id]),
    }[how]
    await crew.app.store.db.transact(lambda connection: erase(connection, id))
    assert not await crew.app.store.admin.outcomes.of(run.id) and "no gaps" in await crew.read("gaps")


async def test_home_offers_starters_and_ones_own_runs(start, model):
    model.script(obedient())
    crew = await start(DESK | {"starters": ["What is new?"], "description": "Helps."})
    await crew.ask("Bob's question", who="bob")
    await crew.click(await crew.do("home", who="ann"), "What is new?", who="ann")
    home = await crew.read("home", who="ann")
    assert "`desk`: Helps." in home and "What is new? | Finished" in home and "Bob" not in home


async def test_people_list_and_erase_their_own_memory(database, crew):
    states, shelf = crew.app.store.states, ("team:desk", "memory:desk:(notes):team")
    kept = [
        Item("a", "Ann likes tea.", "person:memory:ann", 2),
        Item("b", "Anna is away.", "person:memory:anna", 1),
    ]
    await states.save(*shelf, orjson.dumps(kept), 0)
    await states.save(
        "person:memory:ann",
        "memory:desk:plans:person",
        orjson.dumps([Item("q3.md", "Grow.", "person:memory:ann", 1)]),
        0,
    )
    listed = await crew.read("memory", who="ann")
    assert (
        "desk: a note | Ann likes tea." in listed and "desk: plans/q3.md" in listed and "away" not in listed
    )
    id = listed.splitlines()[2].split(" | ")[0]
    assert "Nothing is kept" in await crew.read(f"memory erase {id} yes")
    assert "tea" in await crew.read(f"memory show {id}", who="ann")
    await crew.click(await crew.do(f"memory erase {id}", who="ann"), "Erase", who="ann")
    assert items((await states.load(*shelf))[1]) == kept[1:] and "Grow." in await crew.read(
        "memory", who="ann"
    )
    await crew.click(
        await crew.click(await crew.do("memory", who="ann"), "Erase all", who="ann"), "Erase", who="ann"
    )
    assert "nothing to list" in await crew.read("memory", who="ann")


async def test_each_row_is_refused_to_those_below_it(crew):
    for row in TABLE.values():
        for who in {"admin": ("ann", "manager"), "manager": ("ann",)}.get(row.who, ()):
            for via in ("typed", "click", "form"):
                assert (
                    await crew.read(f"{row.name} desk", who=who, via=via)
                    == f"Only an admin can use `{row.name}`."
                )
    assert "Did you mean `publish`?" in await crew.read("pubish")
    assert "publish" not in await crew.read("pubish", who="ann") + await crew.read("help", who="ann")


async def test_no_argument_breaks_a_command(start, model):
    crew = await start(limits={"turns_per_person_hour": 1000})
    model.script(obedient())
    odd = [
        "",
        "desk",
        "profile",
        "profile focused",
        "@1",
        "@999",
        "desk 0",
        "desk v99",
        "desk 1 2 3",
        "page 99",
        "²",
        "`*\0",
        "x" * 5000,
    ]
    odd += [
        "desk v1 specialist @9",
        "desk playbook helper x",
        "desk v9 prime",
        "desk v1 +",
        "desk prime +",
        "desk v1 9",
        "profile router tools x",
    ]
    for row in TABLE.values():
        for text in odd if row.name not in ("ask", "build", "status", "schedule", "forget", "more") else ():
            for via in ("typed", "form") if row.name in ("edit", "cases") else ("typed",):
                reply = await crew.do(f"{row.name} {text}", via=via)
                assert not hasattr(reply, "parts") or "Something broke" not in text_of(reply), (
                    row.name,
                    text,
                )


async def test_an_erased_note_no_longer_reaches_the_model(start, model):
    crew = await start(DESK | {"memory": {"notes": "channel"}})
    model.script(call("remember", {"note": "Ann likes tea."}), say("Noted."), obedient())
    await crew.ask("memory: Remember that I like tea")
    await crew.ask("helper: Hello", who="bob")
    assert "Ann likes tea." in str(model.requests[-1])
    assert "likes tea" not in await crew.read("memory", who="bob")
    assert "Erased 1 item" in await crew.read("memory erase all yes", who="ann")
    await crew.ask("helper: Hello", who="bob")
    assert "likes tea" not in str(model.requests[-1])


async def test_a_fence_holds_for_those_who_only_click(start, model, tmp_path):
    (tmp_path / "pay.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(150)))
    team = {"name": "desk", "specialists": {"analyst": {"tools": ["pay"]}}}
    crew = await start(team, resources={"pay": {"sql": "pay.csv", "people": ["memory:ann"]}})
    model.script(call("query", {"sql": "SELECT * FROM pay"}), say("Here."))
    await crew.ask(thread="t")
    run = await crew.last_run()
    for command in (f"call {run.id} 0 0 0", f"csv {run.tables[0]}", f"more {run.tables[0]} 100", "more"):
        assert "not open to you" in await crew.read(command, who="bob", thread="t")
    assert "rows 101-150" in await crew.ask("show more", thread="t")
    assert "rows 1-100" in await crew.read(f"call {run.id} 0 0 0", who="ann", thread="t")


async def test_a_follow_up_cannot_take_the_last_result_through_a_fence(start, model, tmp_path):
    (tmp_path / "pay.csv").write_text("who,n\nCy,98765\nDi,2\n")
    team = {"name": "desk", "specialists": {"analyst": {"tools": ["pay", "scratch"]}}}
    crew = await start(team, resources={"pay": {"sql": "pay.csv", "people": ["memory:ann"]}})
    again = call("query", {"chart": {"type": "bar", "x": "who", "y": "n"}})
    model.script(call("query", {"sql": "SELECT * FROM pay"}), say("Here."), again, say("Done."))
    await crew.ask(thread="t")
    await crew.ask("Chart it", thread="t", who="bob")
    assert "98765" not in str(model.requests[-1])
