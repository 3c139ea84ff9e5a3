"""The socket: silent, broken, refreshed, doubled and closed."""

import asyncio

import pytest
from structlog.testing import capture_logs

from tests.support import until
from tests.support.install import serving, write_install
from tests.support.model import say


@pytest.fixture
def quick_pings(monkeypatch):
    monkeypatch.setattr("adapters.slack.connection.PING_SECONDS", 0.5)


async def test_a_silent_socket_is_reported_and_replaced(quick_pings, stage, slack, heard):
    stage.server.refusals["apps.connections.open"] = "service_unavailable"
    with capture_logs() as logs:
        (await until(lambda: stage.server.links))[0].silent = True
        await until(lambda: not slack.connected and not stage.server.links)
    assert any("fell silent" in line["event"] for line in logs)
    stage.server.refusals.clear()
    await until(lambda: slack.connected and heard.connections > 1)


async def test_the_old_socket_is_closed_before_a_new_one_opens_and_on_exit(stage, slack, heard):
    heard.gate.clear()
    in_hand = await stage.event({"type": "message", "channel": "D0MEMBER", "user": "U0MEMBER", "ts": "1.0"})
    await stage.server.links[0].socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await until(lambda: not slack.connected or heard.connections == 2)
    heard.gate.set()
    await until(lambda: heard.connections == 2)
    await stage.drop_connection()
    await until(lambda: heard.connections == 3)
    await heard.message(await stage.say("Still there?"))
    heard.task.cancel()
    await until(lambda: not stage.server.links)
    assert stage.server.most_links == 1 and in_hand.done() and not slack.connected


async def test_a_spent_url_is_not_tried_for_ever(stage, heard, monkeypatch):
    monkeypatch.setattr("adapters.slack.connection.CONNECT_SECONDS", 1)
    stage.server.spoiled_tickets = 1
    await stage.drop_connection()
    await until(lambda: heard.connections == 2)
    assert not stage.server.spoiled_tickets


async def test_a_second_connection_is_warned_of(stage, heard):
    await (second := stage.adapter()).open()
    with capture_logs() as logs:
        listening = asyncio.create_task(second.listen(heard))
        await until(lambda: any("Slack counts 2 connections" in line["event"] for line in logs))
    listening.cancel()
    await asyncio.wait([listening])
    await second.close()


async def test_what_is_written_while_the_socket_is_down_is_answered_once(stage, model, tmp_path):
    model.script(say("First."), say("Second.", when="Two"), say("Third.", when="Three"))
    write_install(tmp_path, **stage.settings)
    async with serving(tmp_path):
        await stage.shown(said := await stage.say("One"), "First.")
        await stage.drop_connection()
        follow_up, mention = await stage.say("Two", thread=said, mention=False), await stage.say("Three")
        await stage.shown(said, "Second.")
        await stage.shown(mention, "Third.")
        await stage.redeliver(follow_up)
        await stage.command("help")
        await until(stage.private)
    assert len(model.requests) == 3
