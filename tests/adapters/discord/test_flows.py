"""The whole application on the loopback Discord."""

from tests.support import until
from tests.support.discord.api import CHANNEL
from tests.support.model import call, say


async def test_a_mention_opens_a_named_thread_with_a_card_an_answer_and_a_table_that_pages(stage, model, app):
    model.script(call("count"), say("There are **60**, @everyone: https://example.test"))
    said = await stage.say("How many\nsquares?")
    answer = await stage.shown(said, 'rows 1-25 of 60 (page 1 of 3, say "show more" for the next page)')
    card = await stage.shown(said, "▸ desk · Finished")
    assert stage.world.channels[said.thread]["name"] == "How many squares?"
    assert "There are **60**" in answer.text and "\n" not in card.text

    await stage.click(answer, "Show more")
    await stage.shown(said, "rows 26-50")
    await stage.say("show more", thread=said, mention=False)
    await stage.shown(said, "rows 51-60")
    assert [row for seen in stage.thread(said) for row in seen.rows] == [
        [str(n), str(n * n)] for n in range(1, 61)
    ]

    await stage.click(answer, "Download CSV")
    files = await until(lambda: stage.thread(said)[-1].files)
    assert [len(data.splitlines()) for data in files.values()] == [61]
    assert not any(seen.pings for seen in stage.thread(said))
    assert any(call.path == CHANNEL + "/typing" for call in stage.calls) and not stage.rate_limited


async def test_crew_ask_shows_the_question_and_answers_in_its_thread(stage, model, app):
    model.script(say("Four."))
    said = await stage.command("ask What is 2 + 2?")
    await stage.shown(said, "Four.")
    assert stage.world.channels[said.thread]["name"] == "What is 2 + 2?"
    assert stage.private() == []
    await stage.command("help")
    await stage.told("`ask TEXT`")
