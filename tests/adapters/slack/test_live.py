"""The card and the stream, and the budget that they share."""

import asyncio
import time
from dataclasses import replace

import pytest

from adapters.base import PlatformError, Unavailable
from adapters.outbound import Button, Buttons, Card, Note, Post, Step, Text
from adapters.slack.rates import Rates
from benchmarks.burst import burst, echo
from tests.support import until
from tests.support.install import running, write_install
from tests.support.slack import SlackStage


def card(word, state="running"):
    return Post([Card("run", state, f"desk · {word}", ["Prime sent work"], [Step("a", "analyst", state)])])


def answer(text):
    return Post([Text(text), Note("From: sales"), Buttons([Button("👍", "up")])])


async def show(live, post):
    await until(lambda: live.show(Post.of(post) if isinstance(post, str) else post))


async def test_a_card_keeps_its_block_id_so_that_it_stays_unfolded(stage, slack, said, place):
    live = slack.live(place, "key", "card")
    await show(live, card("Running"))
    await show(live, card("Running · analyst"))
    await live.close(card("Finished", "done"))
    plans = [call.arguments["blocks"][0] for call in stage.server.calls if "blocks" in call.arguments]
    assert len(plans) == 3 and {(plan["type"], plan["block_id"]) for plan in plans} == {("plan", "card-run")}
    assert [task["status"] for task in plans[-1]["tasks"]] == ["complete", "complete"]
    assert await slack.find(place, "key", 0) == live.ref


async def test_a_stream_never_sends_half_a_mention(stage, slack, said, place):
    live, text = slack.live(place, "key", "text"), "Hi <!channel> and @here, see ![a](https://a.example) now"
    for end in range(2, len(text), 3):
        await show(live, text[:end])
        assert not stage.thread(said)[0].pings
    await live.close(answer(text))
    [seen] = stage.thread(said)
    assert seen.text == "Hi <!channel> and @here, see a now\nFrom: sales" and seen.buttons == ["👍"]
    assert not stage.server.called("chat.update") and await slack.find(place, "key", 0) == live.ref


@pytest.mark.parametrize(
    "trouble", ["expired", "expired at the end", "withdrawn", "restart", "lost reply", "rejected"]
)
async def test_a_troubled_stream_ends_with_the_whole_answer_once(stage, slack, said, place, trouble):
    live = slack.live(place, "key", "text")
    await show(live, "Let me look" if trouble == "withdrawn" else "One")
    if trouble.startswith("expired"):
        stage.replies(said)[0]["_stream_ends"] = time.time() - 1
    if trouble == "restart":
        live.release()
        live = slack.live(place, "key", "text", live.ref)
    if trouble == "lost reply":
        stage.fail_next(500, after_effect=True)
        with pytest.raises(Unavailable):
            await show(live, "One two")
    if trouble == "rejected":
        stage.workspace.rejected_blocks = {"context"}
    if trouble != "expired at the end":
        await show(live, "One two")
        assert stage.thread(said)[0].text == "One two"
    await live.close(answer("One two https://a.example/three"))
    [seen] = stage.thread(said)
    assert seen.text.replace("`", "") == "One two https://a.example/three\nFrom: sales" and not seen.pings
    assert stage.replies(said)[0]["streaming_state"] == "completed"


async def test_a_table_is_held_back_from_the_stream_and_drawn_natively(stage, slack, said, place):
    live, text = (
        slack.live(place, "key", "text"),
        "Totals:\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\nThat is all.",
    )
    await show(live, text[:20])
    assert stage.thread(said)[0].text == "Totals:"
    await live.close(slack.split(answer(text))[0])
    [seen] = stage.thread(said)
    assert seen.rows == [["1", "2"]] and not stage.server.called("chat.update")


async def test_no_edit_is_spent_on_text_past_what_a_draft_shows(stage, slack, place):
    await show(live := slack.live(place, "key", "text"), "Let me look")
    for words in (2000, 2100, 2200):
        await show(live, "word " * words)
    assert len(stage.server.called("chat.update")) == 1


async def test_a_stream_whose_start_went_unanswered_is_removed(stage, slack, said, place):
    stage.fail_next(500, after_effect=True)
    with pytest.raises(Unavailable):
        await slack.live(place, "key", "text").show(Post.of("The start"))
    assert await slack.find(place, "key", time.time()) is None and not stage.thread(said)


async def test_a_draft_that_cannot_be_finished_is_removed(stage, slack, said, place):
    await show(live := slack.live(place, "key", "text"), "Let me look")
    stage.server.refusals["chat.update"] = "edit_window_closed"
    with pytest.raises(PlatformError):
        await live.close(answer("Found"))
    assert not stage.thread(said)


async def test_a_card_opens_only_if_its_closing_edit_can_be_reserved(slack, place):
    cards = [slack.live(place, "key", "card") for _ in range(50)]
    assert [live is not None for live in cards] == [True] * 45 + [False] * 5
    assert slack.live(place, "key", "text") is None and slack.live(place, "key", "card", "1.0")
    cards[0].release()
    cards[0].release()
    assert slack.live(place, "key", "card") and not slack.live(place, "key", "card")


async def test_a_reserved_call_passes_the_queue_and_progress_does_not():
    rates, order = Rates(), []

    async def call(name, reservation=None):
        async with rates.slot("chat.update", reservation=reservation):
            order.append(name)

    closing = rates.reserve("chat.update")
    for number in range(49):
        await call(number)
    waiting = asyncio.create_task(call("one too many"))
    await asyncio.sleep(0)
    assert not rates.has_spare("chat.update") and rates.has_spare("chat.postMessage", "C1")
    await call("closing", closing)
    await asyncio.sleep(0.01)
    assert order == [*range(49), "closing"] and waiting.cancel()


async def test_a_burst_is_answered_once_each_with_no_429(model, tmp_path, monkeypatch):
    async with SlackStage(speed=5) as stage:
        for name, value in stage.env.items():
            monkeypatch.setenv(name, value)
        model.script(echo(0.4))
        async with running(write_install(tmp_path, **stage.settings), stage.adapter()):
            counts = await burst(stage, seconds=2)
    assert counts["answered_once_in_own_thread"] == 60
    assert counts["rate_limited"] == counts["cards_left_running"] == 0


async def test_catching_up_leaves_budget_for_new_questions(slack, stage, place, monkeypatch):
    monkeypatch.setattr(slack._web.rates, "scale", 1)
    catching_up = [asyncio.create_task(slack.missed(place, 0)) for _ in range(60)]
    await until(lambda: len(stage.server.called("conversations.replies")) == 30)
    assert len(await slack.remarks(replace(place, message=""), 5)) == 1
    assert len(stage.server.called("conversations.replies")) == 31
    for task in catching_up:
        task.cancel()
