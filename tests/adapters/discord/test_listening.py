"""What reaches the application, and how the connection is kept."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pytest
from structlog.testing import capture_logs

from adapters.base import CommandHint, PlatformError
from adapters.discord import events, gateway, interactions
from adapters.inbound import Attachment, Place
from adapters.outbound import Button, Field, Form, Post, Replace
from tests.support import until
from tests.support.discord.world import CHANNELS, FANS, GUILD, OWN_ROLE, PEOPLE, PRIVATE_THREAD
from tests.support.stage import Said


class Recorder:
    def __init__(self):
        self.messages, self.given, self.reactions, self.connections = [], [], [], 0
        self.response, self.go = None, asyncio.Event()
        self.go.set()

    async def on_message(self, message):
        self.messages.append(message)

    async def on_command(self, command):
        self.given.append(command)
        await self.go.wait()
        if isinstance(self.response, Exception):
            raise self.response
        return self.response

    async def on_reaction(self, reaction):
        self.reactions.append(reaction)

    async def on_connected(self):
        self.connections += 1

    def commands(self):
        return [CommandHint(f"name{n}", "ARG", "Long. " * 30) for n in range(45)] + [
            CommandHint("men", "", "Hm.")
        ]

    async def next(self):
        await until(lambda: self.messages)
        return self.messages.pop(0)


@asynccontextmanager
async def listening(adapter):
    task = asyncio.create_task(adapter.listen(recorder := Recorder()))
    try:
        await until(lambda: adapter.connected)
        yield recorder
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture
async def heard(adapter):
    async with listening(adapter) as recorder:
        yield recorder


async def posted(stage, adapter, post=None):
    said = await stage.say("Root", mention=False)
    place = await adapter.open_thread(
        Place("discord", said.channel, space=GUILD, message=said.id), "q", announce=False
    )
    await adapter.send(place, post or Post.of("Ours", Button("Go", "go 1")), said.id)
    return said, stage.thread(said)[-1]


@pytest.mark.parametrize(
    ("written", "text", "addressed", "to_others"),
    [
        ("<@7000>, hello <:wave:12>", "hello :wave:", True, False),
        (f"<@&{OWN_ROLE}> hello", "hello", True, False),
        (f"<@&{FANS}> hello", f"<@&{FANS}> hello", False, True),
        ("@everyone hello", "@everyone hello", False, False),
        (f"<@{PEOPLE['other']}> hello", "@other hello", False, True),
    ],
)
async def test_only_a_mention_of_the_bot_or_its_own_role_addresses_it(
    stage, heard, written, text, addressed, to_others
):
    await stage.say(written, mention=False)
    message = await heard.next()
    assert (message.text, message.addressed, message.to_others) == (text, addressed, to_others)


async def test_replies_forwards_polls_and_stickers_are_read(stage, adapter, heard):
    said, ours = await posted(stage, adapter)
    await heard.next()
    await stage.say("and?", thread=said, mention=False, reply_to=ours.ref)
    reply = await heard.next()
    assert (reply.text, reply.addressed, reply.in_thread, reply.place.thread) == ("and?", True, True, said.id)

    theirs = await stage.say("Sales fell", who="other", mention=False, files={"a.csv": b"1"})
    await stage.say("true?", reply_to=theirs.id)
    await stage.say(
        "",
        message_snapshots=[{"message": {"content": "From afar"}}],
        sticker_items=[{"id": "1", "name": "wave"}],
        poll={"question": {"text": "Lunch?"}, "answers": [{"poll_media": {"text": "Yes"}}]},
    )
    _, quoting, forward = [await heard.next() for _ in range(3)]
    assert quoting.text == "true?\n\n> other wrote:\n> Sales fell"
    assert await adapter.download(quoting.attachments[0], 10) == b"1"
    assert forward.text == "Poll: Lunch?\n- Yes\n\n> Forwarded:\n> From afar"
    assert forward.attachments == [Attachment("wave", "", problem="it is a sticker")]


async def test_unlisted_servers_and_notices_never_arrive(stage, heard):
    await stage.say("Hello", who="admin", channel="foreign")
    await stage.say("pinned", type=6)
    await stage.command("help", who="outsider", channel="foreign")
    await stage.say("Beep", who="bot")
    assert (await heard.next()).from_bot and not heard.messages and not heard.given
    assert "`discord.guilds`" in stage.private("outsider")[0].text


async def test_with_no_server_listed_the_log_says_which_line_to_add(stage):
    adapter = stage.adapter(guilds=[])
    await adapter.open()
    with capture_logs() as logs:
        async with listening(adapter):
            await until(lambda: any("discord.guilds" in line["event"] for line in logs))
    await adapter.close()
    assert any("discord: {guilds: [9001, 9002]}" in line["event"] for line in logs)


@pytest.mark.parametrize(
    ("who", "channel", "standing"),
    [
        ("member", "general", "member"),
        ("manager", "general", "manager"),
        ("manager", "dm", "member"),
        ("guest", "dm", "guest"),
        ("bot", "general", "bot"),
        ("outsider", "dm", "outsider"),
    ],
)
async def test_standing_is_the_same_for_a_listener_and_a_worker(
    stage, adapter, heard, who, channel, standing
):
    await stage.say("Hello", who=who, channel=channel)
    place = (await heard.next()).place
    await (worker := stage.adapter()).open()
    found = [(await one.identify(place)).standing for one in (adapter, worker)]
    await worker.close()
    assert found == [standing] * 2


async def test_a_place_knows_who_can_read_it(stage, adapter, heard):
    thread = stage.world.add_thread(
        CHANNELS["general"], "6500", "Private", PRIVATE_THREAD, [PEOPLE["member"]]
    )
    await stage.say("a")
    await stage.say("b", who="admin", channel="secret")
    await stage.say("c", thread=Said(thread["parent_id"], thread["id"], ""))
    await stage.say("d", channel="dm")
    places = {message.text: message.place for message in [await heard.next() for _ in range(4)]}
    assert [places[text].audience for text in "abc"] == ["everyone", "channel", "thread"]
    readers = {
        text: [
            who
            for who in ("admin", "member", "outsider")
            if await adapter.can_read(stage.person_id(who), place)
        ]
        for text, place in places.items()
    }
    assert readers == {"a": ["admin", "member"], "b": ["admin"], "c": ["member"], "d": ["member"]}


async def test_a_message_that_could_not_be_stored_is_tried_again(stage, heard, monkeypatch):
    async def fails_once(message):
        del heard.on_message
        raise OSError("the database is away")

    monkeypatch.setattr(events, "RETRY_SECONDS", [0])
    heard.on_message = fails_once
    await stage.say("Hello")
    assert (await heard.next()).text == "Hello"


async def test_thumbs_on_our_messages_arrive(stage, adapter, heard):
    _, ours = await posted(stage, adapter)
    await stage.react(ours, emoji="🎉")
    await stage.react(ours, emoji="👍🏽")
    await stage.react(ours, up=False, added=False)
    await until(lambda: len(heard.reactions) == 2)
    assert [(r.ref, r.up, r.added) for r in heard.reactions] == [
        (ours.ref, True, True),
        (ours.ref, False, False),
    ]


async def test_crew_completes_names_and_takes_a_file(stage, adapter, heard):
    assert len(await stage.suggestions("")) == 25
    assert [choice["value"] for choice in await stage.suggestions("Me")][:2] == ["men", "name0"]
    assert await stage.suggestions("men are") == []
    await stage.command("ask What is this?", files={"a.png": b"picture"})
    [command] = heard.given
    assert (
        command.text == "ask What is this?"
        and await adapter.download(command.attachments[0], 7) == b"picture"
    )
    with pytest.raises(PlatformError, match="is over"):
        await adapter.download(command.attachments[0], 6)
    stage.cdn.clear()
    with pytest.raises(PlatformError, match="expired"):
        await adapter.download(command.attachments[0], 7)


@pytest.mark.parametrize("late", [False, True])
async def test_a_slow_click_is_acknowledged_first_and_its_result_is_never_lost(
    stage, adapter, heard, monkeypatch, late
):
    monkeypatch.setattr(interactions, "DEFER_SECONDS", 0)
    said, ours = await posted(stage, adapter)
    heard.go.clear()
    heard.response, stage.api.acknowledge_seconds = Replace(Post.of("Decided")), 0 if late else 60
    await stage.click(ours, "Go", wait=not late)
    await until(lambda: heard.given and any("callback" in call.path for call in stage.calls))
    heard.go.set()
    assert (await stage.shown(said, "Decided")).ref == ours.ref
    assert [(command.text, command.via) for command in heard.given] == [("go 1", "click")]
    assert await adapter.find(heard.given[0].place, said.id, 0) == ours.ref


async def test_a_click_in_flight_cannot_draw_over_the_closed_card(stage, adapter, heard):
    said, ours = await posted(stage, adapter)
    heard.go.clear()
    heard.response = Replace(Post.of("Running"))
    click = await stage.click(ours, "Go", wait=False)
    place = (await until(lambda: heard.given))[0].place
    closing = asyncio.create_task(adapter.live(place, "k", "card", ours.ref).close(Post.of("Finished")))
    await asyncio.sleep(0.1)
    heard.go.set()
    await closing
    await until(lambda: click.acknowledged)
    assert stage.thread(said)[-1].text == "Finished"


async def test_a_slow_form_opens_from_a_button_and_comes_back(stage, heard, monkeypatch):
    fields = [
        Field("text", "Instructions " * 9, "a\nb"),
        Field("mode", "Mode", "auto", choices=["auto", "always"]),
    ]
    heard.response = Form("Edit the team " * 9, "save desk", fields)
    monkeypatch.setattr(interactions, "DEFER_SECONDS", 0)
    heard.go.clear()
    typing = asyncio.create_task(stage.command("edit desk"))
    await until(lambda: any(one.acknowledged for one in stage.api.interactions.values()))
    monkeypatch.setattr(interactions, "DEFER_SECONDS", 60)
    heard.go.set()
    await typing
    assert await stage.form() == {"text": "a\nb", "mode": "auto"}
    heard.response = Post.of("Saved.")
    await stage.submit({"mode": "always"})
    await stage.told("Saved.")
    assert (heard.given[-1].text, heard.given[-1].values) == ("save desk", {"text": "a\nb", "mode": "always"})


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (Form("Edit", "save", [Field("text", "Text", "😀" * 2001)]), "Text is too long for a Discord form"),
        (RuntimeError("secret"), "Something broke on my side"),
        (Post.of("word " * 1400 + "the end"), "the end"),
    ],
)
async def test_a_command_always_gets_a_private_answer(stage, heard, response, told):
    heard.response = response
    said = await stage.command("edit")
    assert await stage.told(told) and not stage.world.messages[said.channel]


async def test_the_command_is_registered_once_and_a_long_429_holds_nothing_up(stage, adapter):
    def syncs():
        return [call.status for call in stage.calls if call.method == "PUT"]

    stage.fail_next(429, seconds=3600, matches=lambda call: call.method == "PUT")
    async with listening(adapter) as heard:
        await until(syncs)
        await stage.drop_connection()
        await until(lambda: heard.connections == 2)
        await stage.say("Hello")
        assert await heard.next() and syncs() == [429]
    await (restarted := stage.adapter()).open()
    async with listening(restarted):
        await until(lambda: stage.world.commands)
    stage.calls.clear()
    async with listening(restarted):
        await until(lambda: any(call.path.endswith("/commands") for call in stage.calls))
        await stage.command("help")
    await restarted.close()
    assert syncs() == []


async def test_a_resumed_session_loses_nothing_and_leaving_ends_it(stage, adapter):
    async with listening(adapter) as heard:
        await stage.drop_connection(resumable=True)
        await stage.say("Meanwhile")
        assert (await heard.next()).text == "Meanwhile" and stage.gateway.identified == 1
    await until(lambda: not stage.gateway.sockets and not stage.gateway.sessions)
    assert not adapter.connected


async def test_a_silent_socket_is_noticed_and_replaced(stage, monkeypatch):
    monkeypatch.setattr(gateway, "SILENCE_SECONDS", 1)
    stage.gateway.heartbeat_ms = 200
    await (adapter := stage.adapter(gateway_url=None)).open()
    with capture_logs() as logs:
        async with listening(adapter) as heard:
            stage.gateway.silenced |= stage.gateway.sockets
            await stage.say("Anyone?")
            assert (await heard.next()).text == "Anyone?"
    await adapter.close()
    assert any("connection lost" in line["event"] for line in logs)


async def test_a_gateway_that_is_down_at_first_is_tried_again(stage, adapter, monkeypatch):
    async def refuse_once(*arguments, **options):
        del adapter.client.http.ws_connect
        raise ConnectionRefusedError

    adapter.client.http.ws_connect = refuse_once
    async with listening(adapter) as heard:
        await until(lambda: heard.connections == 1)


async def test_what_was_written_while_we_were_away_is_read_back_in_order(stage, adapter):
    await stage.say("Old", channel="dm")
    await asyncio.sleep(0.01)
    since = time.time()
    await asyncio.sleep(0.01)
    for number in range(130):
        await stage.say(str(number), channel="dm")
    missed = await adapter.missed(await adapter.direct_place(stage.person_id("member")), since)
    assert [message.text for message in missed] == list(map(str, range(130)))
    assert all(message.addressed and message.place.direct for message in missed)


@pytest.mark.parametrize("channel", ["general", "forum"])
async def test_remarks_are_the_root_and_the_latest_replies_with_their_authors(stage, adapter, channel):
    root = await stage.say("The root", who="other", channel=channel, mention=False)
    for text in ("one", "two"):
        await stage.say(text, thread=root, mention=False)
    await stage.say(
        "", who="bot", thread=root, mention=False, embeds=[{"title": "Alert", "description": "Disk full"}]
    )
    asked = await stage.say("Why?", thread=root)
    remarks = await adapter.remarks(Place("discord", root.channel, root.thread, GUILD, message=asked.id), 2)
    assert [(r.author, r.text) for r in remarks] == [
        ("other", "The root"),
        ("member", "two"),
        ("bot", "Alert\nDisk full"),
    ]


async def test_a_picked_person_or_channel_arrives_as_its_id(stage, heard):
    await stage.command("runs <@7003> <#6001>")
    assert heard.given[0].text == "runs discord:7003 discord:6001"
