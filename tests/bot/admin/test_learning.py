"""Verified SQL, gaps and the usage chart, over real data and documents."""

from hypothesis import given
from hypothesis import strategies as st

from adapters.inbound import Message
from bot.admin.verified import Verified, hints, plain_sql, terms
from tests.support.admin import obedient
from tests.support.memory_platform import text_of
from tests.support.model import call, say
from tests.support.model import text_of as prompt_of

DATA = {"name": "desk", "specialists": {"analyst": {"tools": ["sales"]}}}
SQL = "SELECT region, sum(revenue) FROM orders GROUP BY region"


def query(sql):
    return call("query", {"sql": sql}), say("Here it is.")


async def test_verified_sql_is_hinted_noted_and_evaluated(start, model, tmp_path):
    (data := tmp_path / "orders.csv").write_text("region,revenue\nNorth,10.50\nSouth,4\nNorth,1\n")
    crew = await start(DATA, resources={"sales": {"sql": "orders.csv"}})
    model.script(*query(SQL))
    assert "Verified" not in await crew.ask("and by region?")
    assert "asked in private" in await crew.read(f"verify {(await crew.last_run()).id}")
    form = await crew.click(await crew.click(await crew.do("runs"), "Open 1"), "Verify its SQL")
    assert form.fields[0].value == ""
    assert SQL in text_of(await crew.send(form, question="Total revenue by region"))

    model.script(*query(SQL.replace(" FROM", "\n  FROM") + ";"), *query(f"{SQL} LIMIT 1"))
    assert "Verified by admin for “Total revenue by region”" in await crew.ask(
        "What are the revenues per region?"
    )
    assert SQL in prompt_of(model.requests[-2])
    assert "Verified" not in await crew.ask("Which city is first?")
    assert SQL not in prompt_of(model.requests[-2])

    data.write_text(data.read_text() + "West,7\n")
    model.script(*query("SELECT region AS r, sum(revenue * 1.0) FROM orders GROUP BY 1 ORDER BY 1 DESC"))
    assert "1 of 1 case passed" in await crew.read("eval")
    model.script(*query("SELECT region, max(revenue) FROM orders GROUP BY 1"))
    assert "the rows differ" in await crew.read("eval")
    model.script(*query(SQL))
    typed = b"cases: [{question: Q, rows: [[West, 7], [North, '11.50'], [South, 4.0]]}]"
    assert "1 of 1 case passed" in await crew.read("eval", files={"cases.yaml": typed})


async def test_a_query_on_a_scratch_table_cannot_be_verified(start, model, tmp_path):
    (tmp_path / "orders.csv").write_text("region,revenue\nNorth,1\n")
    crew = await start(DATA, resources={"sales": {"sql": "orders.csv"}})
    model.script(call("query", {"sql": "CREATE TABLE mine AS SELECT 1 AS n"}), *query("SELECT * FROM mine"))
    await crew.ask()
    assert "no upload or scratch table" in await crew.read(f"verify {(await crew.last_run()).id}")


async def test_gaps_lists_questions_that_found_no_source_and_not_small_talk(start, model, tmp_path):
    (tmp_path / "orders.csv").write_text("region,revenue\nNorth,1\n")
    team = DATA | {"specialists": DATA["specialists"] | {"poet": {}}}
    crew = await start(team, resources={"sales": {"sql": "orders.csv"}})
    model.script(say("Hi."), say("A poem."), say("I have no payroll."), *query(SQL))
    for question in ("Hello", "poet: Write", "analyst: Payroll?", "analyst: Revenue?"):
        await crew.ask(question)
    [row] = (await crew.do("gaps")).parts[0].rows
    assert row[3:] == ["analyst: Payroll?", "no source found"]


async def test_usage_draws_a_chart_and_never_shows_an_unknown_cost_as_nothing(start, model):
    model.script(obedient())
    odd = {"name": "odd", "prime": {"model": "home-made"}, "specialists": {"one": {}}}
    crew = await start({"name": "desk", "specialists": {"one": {}}}, odd)
    assert "Nothing was spent" in await crew.read("usage")
    await crew.ask()
    await crew.do("bind odd")
    await crew.ask()
    shown = await crew.do("usage")
    assert "**240 tokens** in 2 model calls in the last 7 days. Cost: over $0.0001" in text_of(shown)
    assert "openai/home-made | 1 | 120 | unknown" in text_of(shown)
    assert shown.parts[1].data.startswith(b"\x89PNG") and "240" in shown.parts[1].alt


def test_similar_questions_in_a_script_with_no_spaces():
    known = [Verified("各地区的销售额是多少", "sales", SQL, "ann", terms("各地区的销售额是多少"), SQL)]
    assert SQL in hints(known, "各地区销售额有多少？")["sales"] and not hints(known, "退款政策是什么")


@given(st.text(" \n\tab;-", max_size=8), st.text(" \n\tab;-", max_size=8))
def test_queries_that_differ_inside_a_literal_are_different(one, other):
    assert (plain_sql(f"SELECT  '{one}' ;") == plain_sql(f"SELECT\n'{other}'")) == (one == other)


def test_a_comment_ends_where_it_did():
    assert plain_sql("SELECT 1 -- a\n+ 1") != plain_sql("SELECT 1 -- a + 1")


async def test_a_question_that_anyone_could_read_is_verified_as_it_was_asked(start, model, tmp_path):
    (tmp_path / "orders.csv").write_text("region,revenue\nNorth,1\n")
    crew = await start(DATA, resources={"sales": {"sql": "orders.csv"}})
    model.script(*query(SQL))
    await crew.chat.listener.on_message(Message("m", crew.chat.place(audience="everyone"), "Revenue?", True))
    await crew.app.tasks.wait()
    assert "Verified for “Revenue?”" in await crew.read(f"verify {(await crew.last_run()).id}")
