"""What both chat platforms do where several people meet, and where the wire fails."""

import asyncio

import pytest

from tests.contract.test_answers import text, with_button
from tests.support import until
from tests.support.model import say

pytestmark = pytest.mark.parametrize("stage", ["slack", "discord"], indirect=True)


async def answered(stage, said, answer):
    await stage.shown(said, answer)
    await until(lambda: "Running" not in text(stage, said))
    await stage.app.tasks.wait()


async def test_a_message_sent_twice_is_answered_once(stage, start, model):
    await start()
    model.script(say("Once."), say("Later."))
    said = await stage.say("Hello")
    await stage.redeliver(said)
    await answered(stage, said, "Once.")
    await stage.redeliver(said)
    await answered(stage, await stage.say("Again", channel="dm"), "Later.")
    assert (text(stage, said).count("Once."), text(stage, said).count("Finished")) == (1, 1)


async def test_only_the_asker_or_an_admin_stops_a_running_card(stage, start, model):
    await start()
    model.script(say("Never.", gate=asyncio.Event(), times=2))
    for stopper in ("member", "admin"):
        said = await stage.say("Think hard", channel=f"c{len(model.requests)}")
        card = await with_button(stage, said, "Stop")
        await until(lambda stopper=stopper: len(model.requests) == 1 + (stopper == "admin"))
        await stage.click(card, "Stop", who="other")
        await stage.told("Only the person who asked", "other")
        assert "Running" in text(stage, said)
        await stage.click(card, "Stop", who=stopper)
        await answered(stage, said, "desk · Stopped")
        assert not any("Stop" in seen.buttons for seen in stage.thread(said))


async def test_guests_and_bots_are_refused_by_message_command_and_click(stage, start, model):
    await start()
    model.script(say("Hi."))
    await stage.say("Hello", who="bot")
    await stage.say("Hello", who="guest")
    await stage.command("ask Hello", who="guest")
    await answered(stage, said := await stage.say("Hello"), "Hi.")
    await stage.click(await with_button(stage, said, "👍"), "👍", who="guest")
    await until(lambda: sum("guests" in seen.text for seen in stage.private("guest")) == 3)


async def test_a_muted_thread_needs_a_mention_and_others_are_heard(stage, start, model):
    await start()
    model.script(say("Hi."), say("Tuesday.", when="We meet on Tuesday"))
    await answered(stage, said := await stage.say("Hello"), "Hi.")
    await stage.say("mute", thread=said, mention=False)
    await stage.told("Muted")
    await stage.say("We meet on Tuesday", thread=said, who="other", mention=False)
    await stage.say("When do we meet?", thread=said)
    await answered(stage, said, "Tuesday.")


async def test_a_fence_holds_whatever_the_team_names(stage, start, model, tmp_path):
    (tmp_path / "hr").mkdir()
    (tmp_path / "hr" / "pay.md").write_text("# Pay\nThe salary of Ann is canary.")
    fenced = {"hr": {"documents": "hr", "channels": [stage.channel_id("c1")]}}
    await start({"name": "desk", "specialists": {"reader": {"tools": ["hr"]}}}, resources=fenced)
    model.script(say(lambda body: "I know." if "canary" in str(body) else "I do not know.", times=2))
    await answered(stage, await stage.say("The salary of Ann?"), "I do not know.")
    await answered(stage, await stage.say("The salary of Ann?", channel="c1"), "I know.")


async def test_the_hourly_limit_is_told_in_private(stage, start, model):
    await start(limits={"turns_per_person_hour": 1})
    model.script(say("Hi."))
    await answered(stage, await stage.say("One"), "Hi.")
    await stage.say("Two")
    await stage.told("limit of 1 question")


@pytest.mark.parametrize(("status", "after_effect"), [(429, False), (500, False), (500, True)])
async def test_a_failing_post_is_made_once(stage, start, model, status, after_effect):
    await start()
    model.script(say("Once.", gate=(gate := asyncio.Event())))
    said = await stage.say("Hello")
    await stage.shown(said, "helper")
    stage.fail_next(status, after_effect=after_effect)
    gate.set()
    await answered(stage, said, "Once.")
    assert (text(stage, said).count("Once."), text(stage, said).count("Finished")) == (1, 1)


async def test_thumbs_and_reactions_are_outcomes(stage, start, model):
    app = await start()
    model.script(say("Hi."))
    await answered(stage, said := await stage.say("Hello"), "Hi.")
    (run,) = await app.store.runs.in_channel(stage.channel_id("general"), "desk", None, 5)
    await stage.click(await with_button(stage, said, "👍"), "👍")
    await stage.react(await stage.shown(said, "Hi."), up=False, who="other")

    async def both():
        return {(row.via, row.worked) for row in await app.store.admin.outcomes.of(run.id)} == {
            ("thumb", True),
            ("reaction", False),
        }

    await until(both)
