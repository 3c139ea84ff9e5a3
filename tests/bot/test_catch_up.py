"""What was written while nobody listened."""

import math
import time

import pytest

from adapters.base import PlatformError, Unavailable
from adapters.inbound import Message
from bot import catch_up, retention
from storage.errors import StorageUnavailable
from tests.support.install import running, write_install
from tests.support.memory_platform import STANDINGS, MemoryPlatform
from tests.support.model import say


class Remembering(MemoryPlatform):
    """As in Slack, a channel's history brings the threads that began in it."""

    def __init__(self):
        super().__init__()
        self.history, self.faults = [], {}

    def write(self, text, thread, *, ago=0, channel="general", who="ann", addressed=True, root=True):
        place = self.place(thread, who, channel)
        message = Message(f"memory:m{len(self.history)}", place, text, addressed, in_thread=not root)
        self.history.append((time.time() - ago, message))
        return message

    async def missed(self, place, since):
        if error := self.faults.pop(place.channel, None):
            raise error
        found = [m for at, m in self.history if at > since and m.place.channel == place.channel]
        threads = {place.thread} if place.thread else {m.place.thread for m in found if not m.in_thread}
        return [message for message in found if message.place.thread in threads]

    async def come_back(self, heard_ago=60):
        self.listener.catch_up.heard = time.time() - heard_ago
        await self.listener.on_connected()
        await self.listener.catch_up.run()


@pytest.fixture
async def chat(tmp_path, model):
    model.script(say("Yes.", times=math.inf))
    async with running(write_install(tmp_path), chat := Remembering()) as chat.app:
        for channel in ("general", "dm"):
            await chat.say("Hello", "old", channel=channel)
        await chat.app.tasks.wait()
        yield chat


async def questions(chat):
    await chat.app.tasks.wait()
    runs = [await chat.app.store.runs.by_key(message.id) for _, message in chat.history]
    return [run.question for run in runs if run]


async def test_channels_threads_and_dms_are_caught_up_once_within_the_age_limit(chat, model):
    chat.write("Too old", "a", ago=7 * 3600)
    chat.write("In a channel", "b", ago=5 * 3600)
    chat.write("In a thread", "old", addressed=False, root=False)
    chat.write("In a DM", "c", channel="dm")
    chat.write("Not for us", "d", addressed=False)
    for _ in range(2):
        await chat.come_back(8 * 3600)
        assert await questions(chat) == ["In a channel", "In a thread", "In a DM"]
    assert len(model.requests) == 5


async def test_talk_from_before_we_were_asked_in_is_not_answered(chat):
    chat.write("Lunch?", "a", addressed=False, ago=30)
    chat.write("At noon", "a", addressed=False, root=False, ago=20)
    await chat.listener.on_message(chat.write("Where to?", "a", root=False, ago=10))
    await chat.come_back()
    assert await questions(chat) == ["Where to?"]


async def test_what_was_forgotten_or_refused_does_not_come_back(chat, monkeypatch):
    await chat.listener.on_message(chat.write("A secret", "a", who="bob"))
    await chat.listener.on_message(chat.write("Let me in", "b", who="guest"))
    await chat.app.tasks.wait()
    await retention.forget(chat.app, "person", "memory:bob")
    monkeypatch.setitem(STANDINGS, "guest", "member")
    await chat.come_back()
    assert await questions(chat) == []


async def test_an_outage_is_waited_out_and_a_closed_channel_is_passed_over(chat):
    chat.write("Missed", "a")
    chat.faults = {"general": Unavailable("503"), "dm": PlatformError("Not in the channel.")}
    with pytest.raises(Unavailable):
        await chat.come_back()
    assert chat.listener.catch_up.advance() < time.time() - 50
    await chat.listener.catch_up.run()
    assert await questions(chat) == ["Missed"] and chat.listener.catch_up.advance() > time.time() - 50


async def test_held_messages_wait_for_the_database_and_a_bad_one_blocks_no_other(chat):
    outcomes, handled = [StorageUnavailable("full"), ValueError("a bug"), None], []

    async def handle(message):
        if error := outcomes.pop(0):
            raise error
        handled.append(message.text)

    holding = catch_up.CatchUp(chat.app, chat, handle)
    for text in ("Bad", "Good"):
        holding.hold(chat.write(text, "a"))
    with pytest.raises(StorageUnavailable):
        await holding.run()
    await holding.run()
    assert handled == ["Good"]


async def test_a_gap_in_listening_is_never_counted_as_heard(chat, monkeypatch):
    await chat.come_back()
    heard = chat.listener.catch_up.advance()
    monkeypatch.setattr(catch_up, "GAP_SECONDS", -1)
    assert chat.listener.catch_up.advance() == heard
