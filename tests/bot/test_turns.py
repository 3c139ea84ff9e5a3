"""A question's way from a platform to its answer."""

from bot.server.durable_queue import DurableQueue
from harnesses.events import Output, Source
from harnesses.ids import new_id
from harnesses.rows import Result, pack
from harnesses.tools.base import Tool, Toolbox
from tests.support import until
from tests.support.install import running, threadcrew, write_install
from tests.support.memory_platform import MemoryPlatform, text_of
from tests.support.model import call, calls, fail, say

TEAM = {
    "name": "desk",
    "specialists": {
        "analyst": {"summary": "Figures.", "tools": ["scratch"]},
        "writer": {"summary": "Words."},
    },
}


async def count(arguments, context):
    result = Result(new_id(), ["n"], 250)
    context.conversation.keep_result(result, pack([[n] for n in range(1, 251)]))
    return Output("250 rows", [Source("numbers", "all", kind="data")], result)


COUNT = {"scratch": Toolbox(Tool("count", "Counts.", {"type": "object"}, dict, count))}


async def test_two_specialists_answer_through_the_durable_queue_and_the_table_pages(tmp_path, model):
    model.script(
        calls(("analyst", {"task": "count"}), ("writer", {"task": "sum up", "after": ["analyst"]})),
        call("count"),
        say("There are 250."),
        say("Many.", when="There are 250."),
        say("250, which is many.", when="Many."),
    )
    async with running(write_install(tmp_path, TEAM), chat := MemoryPlatform(), resources=COUNT) as app:
        app.queue = DurableQueue(app.store.db, app.turns.take, "test", 10)
        await app.queue.start()
        try:
            message = await chat.say("How many?")
            await chat.listener.on_message(message)
            await until(lambda: "Finished" in chat.text() and "rows 1-100" in chat.text())
        finally:
            await app.queue.close()
        assert chat.text().count("250, which is many.") == 1
        assert 'rows 1-100 of 250 (page 1 of 3, say "show more" for the next page)' in chat.text()
        await chat.click(chat.posts()[-1], "Show more")
        await chat.say("Show MORE!", addressed=False)
        await chat.say("show more", addressed=False)
        await app.tasks.wait()
    assert [int(line) for line in chat.text().splitlines() if line.isdecimal()] == list(range(1, 251))
    assert text_of(chat.posts()[-1]) == "That was the last page: all 250 rows have been shown."


async def test_ask_continues_a_thread(tmp_path, model):
    model.script(say("Hello, **Ann**."), say("You are Ann.", when="Hello, **Ann**."))
    write_install(tmp_path)
    first = await threadcrew(tmp_path, "ask", "--thread", "a", "I am Ann")
    assert (first.code, first.err) == (0, "")
    assert "Hello, Ann." in first.out and "desk · Finished" in first.out
    second = await threadcrew(tmp_path, "ask", "--thread", "a", "--json", "Who am I?")
    assert (second.json["text"], second.json["status"]) == ("You are Ann.", "succeeded")


async def test_a_failing_model_ends_the_card_and_says_so(tmp_path, model):
    model.script(fail(400, "no such luck"))
    async with running(write_install(tmp_path, TEAM), chat := MemoryPlatform()) as app:
        await chat.say("Hello")
        await app.tasks.wait()
    assert "desk · Failed" in chat.text() and "no such luck" in chat.text()
