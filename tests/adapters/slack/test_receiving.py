"""What people send, as the application hears it."""

import asyncio
import time
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from adapters.base import PlatformError
from adapters.inbound import Attachment
from adapters.outbound import Post
from adapters.slack.rates import Rates
from adapters.slack.web import Web
from tests.support import until
from tests.support.slack.workspace import BOT_USER, public

US = f"<@{BOT_USER}>"


@pytest.mark.parametrize(
    ("written", "text", "to_others"),
    [
        (f"{US}: is a &lt; b &amp;&amp; c &amp;lt; d?", "is a < b && c &lt; d?", False),
        (f"ask <@U0OTHER> in <#C1|sales>, {US}", "ask @Other in #sales,", True),
        (f"{US} <!here> sum <http://orders.total|orders.total>", "@here sum orders.total", True),
        (
            f"{US} <https://a.example?x=1&amp;y=2|this> <mailto:a@b.c|a@b.c>",
            "[this](https://a.example?x=1&y=2) a@b.c",
            False,
        ),
    ],
)
async def test_both_copies_of_a_mention_read_the_same(stage, heard, written, text, to_others):
    await stage.write(written)
    await until(lambda: len(heard.messages) == 2)
    first, second = heard.messages
    assert first == second and (first.text, first.addressed, first.to_others) == (text, True, to_others)


async def test_forwarded_messages_and_pasted_tables_are_written_into_the_text(stage, heard):
    file = public(stage.workspace.add_file("q3.csv", b"a"))
    forwarded = {"is_share": True, "author_name": "Bo", "text": "Line one\nLine two", "files": [file]}
    rich = {
        "type": "rich_text",
        "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": "a|b"}]}],
    }
    rows = [
        [{"type": "raw_text", "text": "Name"}, {"type": "raw_text", "text": "N"}],
        [rich, {"type": "raw_number", "value": 2}],
    ]
    pasted = {"blocks": [{"type": "table", "rows": rows}]}
    message = await heard.message(
        await stage.write("See", channel="dm", blocks=[rich], attachments=[forwarded, pasted])
    )
    assert (
        message.text
        == "See\n\nForwarded from Bo:\n> Line one\n> Line two\n\n| Name | N |\n| --- | --- |\n| a\\|b | 2 |"
    )
    assert [attachment.name for attachment in message.attachments] == ["q3.csv"]


async def test_what_nobody_wrote_is_acknowledged_and_dropped(stage, heard):
    base = {"type": "message", "channel": "C0GENERAL", "ts": "1.0", "text": US}
    for event in (
        base | {"subtype": "message_changed", "message": base},
        base | {"subtype": "channel_join", "user": "U0OTHER"},
        base | {"user": BOT_USER},
        {"type": "something_new"},
    ):
        assert await asyncio.wait_for(await stage.event(event), 30) == {}
    assert await asyncio.wait_for(await stage.server.push("interactive", {"type": "shortcut"}), 30) == {}
    assert not heard.messages


async def test_a_bare_event_is_enough(stage, heard):
    event = {"type": "app_mention", "channel": "C0SHARED", "user": "U0MEMBER", "ts": "1.0"}
    await (await stage.server.push("events_api", {"type": "event_callback", "event": event}))
    assert heard.messages[0].addressed and heard.messages[0].place.shared


async def test_talk_that_is_not_for_us_costs_no_calls(stage, heard):
    before = len(stage.server.calls)
    message = await heard.message(await stage.write("Lunch, <@U0OTHER>?"))
    assert not message.addressed and len(stage.server.calls) == before


async def test_an_event_is_acknowledged_only_once_the_application_has_it(stage, heard):
    heard.gate.clear()
    acknowledged = await stage.event(
        {"type": "message", "channel": "D0MEMBER", "user": "U0MEMBER", "ts": "1.0"}
    )
    await until(lambda: heard.messages)
    await asyncio.sleep(0.05)
    assert not acknowledged.done()
    heard.gate.set()
    await asyncio.wait_for(acknowledged, 30)


async def test_an_event_that_fails_is_sent_again(stage, heard, monkeypatch):
    async def fail_once(message):
        del heard.on_message
        raise OSError("the disk is full")

    monkeypatch.setattr("tests.support.slack.server.ACK_SECONDS", 0.1)
    heard.on_message = fail_once
    assert (await heard.message(await stage.say("Hello", channel="dm"))).text == "Hello"


async def test_standings(stage, slack, place):
    stage.workspace.users["U0STRANGER"] = {"is_stranger": True, "is_admin": True}
    people = ["admin", "member", "guest", "outsider", "stranger", "unknown", "bot"]
    found = await asyncio.gather(
        *(slack.identify(replace(place, asker=stage.person_id(who))) for who in people * 2)
    )
    assert [person.standing for person in found] == ["admin", "member", "guest", *["outsider"] * 3, "bot"] * 2
    assert len(stage.server.called("users.info")) == len(people)


async def test_only_a_public_channel_of_our_own_is_for_everyone(stage, heard):
    places = [
        (await heard.message(await stage.say("Hi", channel=name))).place
        for name in ("general", "secret", "shared", "dm")
    ]
    assert [place.audience for place in places] == ["everyone", "channel", "channel", "channel"]
    assert [(place.shared, place.direct) for place in places[2:]] == [(True, False), (False, True)]


async def test_a_channel_that_we_may_not_look_up_counts_as_shared(stage, heard):
    stage.server.refusals["conversations.info"] = "missing_scope"
    await stage.command("ask x")
    assert (await until(lambda: heard.commands_given))[0].place.shared


async def test_who_can_read(stage, slack, place):
    stage.workspace.page_limit = 1
    stage.workspace.channels["C0GENERAL"]["members"] = []
    stage.workspace.channels["C0SECRET"]["members"] = ["U0GUEST", "U0ADMIN"]

    async def readers(place):
        return [
            who for who in ("admin", "member", "guest") if await slack.can_read(stage.person_id(who), place)
        ]

    assert await readers(place) == ["admin", "member"]
    assert await readers(replace(place, channel="C0SECRET")) == ["admin", "guest"]
    assert await readers(replace(place, channel="D0MEMBER", direct=True)) == ["member"]
    assert await readers(replace(place, channel="C0GONE")) == []


async def test_remarks_are_the_root_and_the_latest_replies_with_their_authors(stage, slack, place):
    stage.workspace.page_limit = 2
    alert = [{"type": "section", "text": {"type": "mrkdwn", "text": "Disk is full"}}]
    root = await stage.write("", who="bot", username="Pager", blocks=alert)
    for number in range(5):
        await stage.say(f"Reply {number}", who="other", thread=root, mention=False)
    await slack.send(place := replace(place, thread=root.thread), Post.of("Ours"), "key")
    asked = await stage.say("Why?", thread=root)
    await stage.say("Later", thread=root)
    remarks = await slack.remarks(replace(place, message=asked.id), 3)
    assert [(r.author, r.text) for r in remarks] == [
        ("Pager", "Disk is full"),
        ("Other", "Reply 3"),
        ("Other", "Reply 4"),
    ]


async def test_missed_messages_come_oldest_first(stage, slack, said, place):
    stage.workspace.page_limit, since = 2, time.time()
    await stage.say("In the old thread", thread=said, mention=False)
    root = await stage.say("New", mention=False)
    await stage.say("In the new thread", thread=root, who="other")
    await stage.say("Newest", files={"a.csv": b"a"})
    assert [message.text for message in await slack.missed(place, since)] == ["In the old thread"]
    missed = await slack.missed(replace(place, thread=""), since)
    assert [(m.text, m.addressed, m.in_thread) for m in missed] == [
        ("New", False, False),
        ("In the new thread", True, True),
        ("Newest", True, False),
    ]
    assert missed[1].place.asker == stage.person_id("other") and missed[2].attachments


async def test_thumbs_on_our_messages_are_reactions(stage, slack, heard):
    message = await heard.message(said := await stage.say("Hi"))
    ref = await slack.send(message.place, Post.of("Hello"), "key")
    await stage.react(stage.thread(said)[0], up=False, added=False)
    event = {"type": "reaction_added", "user": "U0OTHER", "item": {"channel": said.channel, "ts": ref}}
    for name, owner in (("+1::skin-tone-3", BOT_USER), ("tada", BOT_USER), ("+1", "U0MEMBER")):
        await (await stage.event(event | {"reaction": name, "item_user": owner}))
    assert [(r.ref, r.up, r.added) for r in heard.reactions] == [(ref, False, False), (ref, True, True)]


async def test_every_kind_of_file_is_read_or_explained(stage, slack, heard):
    stub = {"id": stage.workspace.add_file("far.csv", b"a,b")["id"], "file_access": "check_file_info"}
    drive = {"name": "Plan", "is_external": True, "url_private": "https://drive.example/plan"}
    message = await heard.message(
        await stage.write("", channel="dm", files=[stub, drive, {"mode": "tombstone"}])
    )
    far, plan, gone = message.attachments
    assert (far.name, await slack.download(far, 3)) == ("far.csv", b"a,b")
    assert "outside Slack" in plan.problem and "deleted" in gone.problem
    with pytest.raises(PlatformError, match="is over"):
        await slack.download(far, 2)


async def test_a_sign_in_page_is_not_taken_for_the_file(stage, slack):
    page = b"<!DOCTYPE html><p>A real page"
    assert (
        await slack.download(
            Attachment("a.html", stage.workspace.add_file("a.html", page)["url_private"]), 99
        )
        == page
    )
    stage.server.scopes.remove("files:read")
    for name in ("a.csv", "a.html"):
        with pytest.raises(PlatformError, match="files:read"):
            await slack.download(Attachment(name, stage.workspace.add_file(name, b"a")["url_private"]), 999)


async def test_the_token_goes_to_no_other_origin(stage, slack):
    tokens = []

    async def serve(request):
        tokens.append(request.headers.get("Authorization"))
        return web.Response(body=b"moved")

    (app := web.Application()).router.add_get("/", serve)
    async with TestServer(app) as other:
        with pytest.raises(PlatformError, match="outside Slack"):
            await slack.download(Attachment("a", str(other.make_url("/"))), 99)
        moved = stage.workspace.add_file("a", b"", _moved=str(other.make_url("/")))
        assert await slack.download(Attachment("a", moved["url_private"]), 99) == b"moved"
    assert tokens == [None]


def test_which_hosts_are_slacks():
    web = Web("xoxb-none", "http://127.0.0.1:9/api/", Rates())
    ours = ["https://files.slack.com/a", "https://slack.com/a", "http://127.0.0.1:9/files/a"]
    others = [
        "http://files.slack.com/a",
        "https://notslack.com",
        "https://slack.com.example",
        "https://slack.com@a.example",
    ]
    assert [url for url in [*ours, *others, "http://127.0.0.1:8/", ""] if web.is_slack(URL(url))] == ours


async def test_a_demoted_admin_soon_counts_as_a_member(stage, slack, place):
    place = replace(place, asker=stage.person_id("admin"))
    assert (await slack.identify(place)).standing == "admin"
    stage.workspace.users["U0ADMIN"]["is_admin"] = False
    await asyncio.sleep(60 / 100)  # a minute on the stage's clock
    assert (await slack.identify(place)).standing == "member"
