"""Whole turns, through the application."""

import asyncio
import math

from tests.support import until
from tests.support.install import HELPER, running, write_install
from tests.support.model import fail, say


async def test_a_mention_that_arrives_four_times_is_answered_once(stage, model, app):
    model.script(say("It is **42**.", gate=(gate := asyncio.Event())))
    said = await stage.say("What is it?")
    await stage.redeliver(said)
    card = await stage.shown(said, "Running")
    assert card.buttons == ["Stop"]
    gate.set()
    await stage.shown(said, "Finished")
    await app.tasks.wait()
    card, answer = stage.thread(said)
    assert answer.text.startswith("It is 42.") and answer.buttons == ["👍", "👎"] and not card.buttons
    assert [call["status"] for call in stage.server.called("assistant.threads.setStatus")] == [
        "is working…",
        "",
    ]


async def test_a_slash_command_opens_a_thread_and_follow_ups_need_no_mention(stage, model, app):
    model.script(say("First."), say("Second.", when="First."))
    said = await stage.command("ask is a < b & c?")
    await stage.shown(said, "First.")
    root = stage.see(stage.workspace.messages[said.channel, said.thread])
    assert root.text == "Member asked:\nis a < b & c?"
    await stage.say("And then?", thread=said, mention=False)
    await stage.shown(said, "Second.")


async def test_a_slash_command_where_the_bot_is_absent_says_how_to_invite_it(stage, app):
    await stage.command("ask anything", channel="absent")
    await stage.told("/invite")
    assert stage.server.called("response_url")


async def test_a_long_answer_streams_into_one_message(stage, model, app):
    words = " ".join(f"word{n}" for n in range(40))
    model.script(say(words, gap=0.03))
    said = await stage.say("Count", channel="dm")
    await stage.shown(said, "Finished")
    assert [seen.text.splitlines()[0] for seen in stage.thread(said) if "word0" in seen.text] == [words]
    assert len(stage.server.called("chat.startStream")) == len(stage.server.called("chat.stopStream")) == 1


async def test_stop_ends_the_card_and_the_status(stage, model, app):
    model.script(say("Never seen.", gate=asyncio.Event()))
    said = await stage.say("Take your time")
    card = await stage.shown(said, "Running")
    await until(lambda: model.requests)
    await stage.click(card, "Stop", who="other")
    await stage.told("Only the person who asked", "other")
    await stage.click(card, "Stop")
    await stage.shown(said, "desk · Stopped")
    await app.tasks.wait()
    assert not any(stage.workspace.statuses.values())


async def test_a_failed_run_says_so(stage, model, app):
    model.script(fail(400, "no such luck", times=math.inf))
    said = await stage.say("Hello")
    await stage.shown(said, "desk · Failed")
    await stage.shown(said, "I could not answer this.")


async def test_the_answer_arrives_when_slack_offers_nothing_optional(stage, model, app):
    optional = [
        "assistant.threads.setStatus",
        "chat.startStream",
        "conversations.info",
        "conversations.replies",
    ]
    stage.server.refusals = dict.fromkeys([*optional, "chat.update"], "unknown_method")
    stage.workspace.rejected_blocks = {"plan", "markdown", "section", "context"}
    model.script(say("one two three four five six", gap=0.1))
    said = await stage.say("Hello")
    await stage.shown(said, "one two three four five six")


async def test_a_shared_channel_gets_silence_from_messages_and_commands(stage, app):
    said = await stage.say("Hello", channel="shared")
    await stage.command("ask hello", channel="shared")
    await stage.told("shared with another organisation")
    assert not stage.thread(said) and not stage.server.called("chat.postMessage")


async def test_the_home_tab_offers_starters_and_lists_recent_runs(stage, model, tmp_path):
    model.script(say("Forty-five days."))
    team = HELPER | {"starters": ["How long is the refund window?"]}
    async with running(write_install(tmp_path, team, **stage.settings), stage.adapter()):
        home = await stage.home()
        await stage.click(home, next(label for label in home.buttons if "refund" in label))
        await until(lambda: any("Forty-five" in stage.see(m).text for m in stage.workspace.messages.values()))
        assert "desk" in home.text and "refund window" in (await stage.home()).text


async def test_the_answer_arrives_when_optional_methods_say_ok_and_do_nothing(stage, model, app):
    stage.server.hollow = {
        "assistant.threads.setStatus",
        "chat.startStream",
        "conversations.info",
        "conversations.history",
        "conversations.replies",
        "users.info",
    }
    model.script(say("one two three four five six", gap=0.2))
    said = await stage.command("ask Hello")
    await stage.shown(said, "one two three four five six")
    await stage.shown(said, "Finished")
    assert len(stage.server.called("chat.startStream")) <= 1
