"""What every adapter shows, the terminal included."""

import csv
import io

import pytest
from PIL import Image

from tests.support import shared, until
from tests.support.model import call, calls, fail, say

pytestmark = pytest.mark.parametrize("stage", ["slack", "discord", "terminal"], indirect=True)

ANALYST = {"name": "desk", "specialists": {"analyst": {"tools": ["shop"]}}}
REVENUE = "SELECT BillingCountry AS country, sum(Total) AS revenue FROM Invoice GROUP BY 1 ORDER BY 2 DESC"


@pytest.fixture
def chinook():
    return {"shop": {"sql": str(shared("data/chinook/chinook.sqlite"))}}


def rows(stage, said):
    return [row for seen in stage.thread(said) for row in seen.rows]


def text(stage, said):
    return "\n".join(seen.text for seen in stage.thread(said))


def files(stage, said):
    return {name: data for seen in stage.thread(said) for name, data in seen.files.items()}


async def with_button(stage, said, label):
    return await until(lambda: next((s for s in reversed(stage.thread(said)) if label in s.buttons), None))


async def test_revenue_by_country_has_the_right_figures_and_a_chart(stage, start, model, chinook):
    await start(ANALYST, resources=chinook)
    chart = {"type": "bar", "x": "country", "y": "revenue"}
    model.script(call("query", {"sql": REVENUE, "chart": chart}), say("The USA leads with **523.06**."))
    said = await stage.say("Revenue by billing country?")
    await stage.shown(said, "Finished")
    await until(lambda: files(stage, said) and len(rows(stage, said)) >= 3)
    assert [(name, float(sum)) for name, sum in rows(stage, said)[:3]] == [
        ("USA", 523.06),
        ("Canada", 303.96),
        ("France", 195.10),
    ]
    (png,) = files(stage, said).values()
    assert Image.open(io.BytesIO(png)).format == "PNG"
    assert "From: shop (Invoice)" in text(stage, said) and "⚠" not in text(stage, said)


async def test_all_invoices_page_with_no_gap_or_repeat_across_a_restart(stage, start, model, chinook):
    await start(ANALYST, resources=chinook)
    model.script(call("query", {"sql": "SELECT InvoiceId, Total FROM Invoice ORDER BY 1"}), say("Here."))
    said = await stage.say("List the invoices")
    await stage.shown(said, "Finished")
    await stage.shown(said, 'say "show more" for the next page')
    await stage.app.tasks.wait()
    await start(ANALYST, resources=chinook)
    for turn in range(412):
        if (shown := len(rows(stage, said))) >= 412:
            break
        if turn % 2:
            await stage.say("Show more.", thread=said, mention=False)
        else:
            await stage.click(await with_button(stage, said, "Show more"), "Show more")
        await stage.shown(said, f"rows {shown + 1}-")
        await stage.app.tasks.wait()
    assert [int(row[0]) for row in rows(stage, said)] == list(range(1, 413))
    await stage.say("show more", thread=said)
    await stage.shown(said, "last page: all 412 rows")
    await stage.click(await with_button(stage, said, "Download CSV"), "Download CSV")
    (data,) = (await until(lambda: files(stage, said))).values()
    assert list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))[412] == ["412", "1.99"]


async def test_a_follow_up_sees_the_thread_and_another_thread_does_not(stage, start, model):
    await start()
    model.script(say("Hello, Ann."), say("You are Ann.", when="Hello, Ann."))
    said = await stage.say("I am Ann")
    await stage.shown(said, "Hello, Ann.")
    await stage.say("Who am I?", thread=said, mention=False)
    await stage.shown(said, "You are Ann.")
    model.script(say("No idea.", when=lambda body: "I am Ann" not in str(body)))
    await stage.shown(await stage.command("ask Who am I?"), "No idea.")


async def test_an_image_reaches_prime_alone(stage, start, model):
    await start()
    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "PNG")
    model.script(call("helper", {"task": "Name a red fruit."}), say("Cherry."), say("It is cherry red."))
    await stage.shown(await stage.say("What colour?", files={"a.png": picture.getvalue()}), "cherry red")
    assert ["data:image/png;base64," in str(body) for body in model.requests] == [True, False, True]


async def test_an_uploaded_file_is_a_table_of_its_thread(stage, start, model):
    await start({"name": "desk", "specialists": {"analyst": {"tools": ["scratch"]}}})
    model.script(call("query", {"sql": "SELECT * FROM costs ORDER BY 1"}), say("Here."))
    said = await stage.say("Show it", files={"costs.csv": b"item;cost\nink;1,50\npen;2,25\n"})
    await stage.shown(said, "rows 1-2 of 2")
    assert [(item, float(cost)) for item, cost in rows(stage, said)] == [("ink", 1.5), ("pen", 2.25)]


async def test_a_long_answer_arrives_whole_and_pings_nobody(stage, start, model):
    await start()
    lines = [f"Point {n:03} is a point that takes some words to make." for n in range(160)]
    rude = "@everyone @here <!channel> <@U1> <@&1> \x1b]52;c;AA\x07"
    model.script(say("\n\n".join([rude, *lines, "| a | b |\n|---|---|\n| one | two |", "The end."])))
    said = await stage.say("Go on")
    await stage.shown(said, "Finished")
    await stage.app.tasks.wait()
    shown = text(stage, said) + "".join(data.decode() for data in files(stage, said).values())
    assert [line for line in [*lines, "The end."] if line not in shown] == []
    assert not any(seen.pings for seen in stage.thread(said))


async def test_an_answer_that_is_one_number_is_not_taken_for_a_list(stage, start, model):
    await start()
    model.script(say("412."))
    await stage.shown(await stage.say("How many?"), "412.")


async def test_a_failed_specialist_gives_an_honest_part(stage, start, model):
    await start({"name": "desk", "specialists": {"good": {}, "bad": {}}})
    model.script(
        calls(("good", {"task": "first job"}), ("bad", {"task": "second job"})),
        say("Only half.", when="Half."),
        say("Half.", when="first job"),
        fail(400, "no such luck", when="second job"),
    )
    said = await stage.say("Do both")
    await stage.shown(said, "Finished with a failed specialist")
    await stage.shown(said, "Only half.")
    assert "no such luck" in text(stage, said)


async def test_a_wrong_key_ends_the_card_and_names_the_cure(stage, start, model):
    model.key = "another"
    await start()
    said = await stage.say("Hello")
    await stage.shown(said, "desk · Failed")
    await stage.shown(said, "OPENAI_API_KEY")
    assert "Running" not in text(stage, said)


async def test_help_and_a_mistyped_command_are_private(stage, start):
    await start()
    await stage.command("help")
    await stage.told("unmute")
    await stage.command("hlep")
    await stage.told("Did you mean")
