"""The main flows against simcord, a model of Discord that others wrote."""

import asyncio
import contextvars
import io
from contextlib import asynccontextmanager

import simcord
from PIL import Image

from adapters.discord.adapter import DiscordAdapter
from adapters.discord.setup import Options
from adapters.inbound import Place
from adapters.outbound import Field, Form, Post, Upload
from bot.listener import Listener
from bot.tasks import Tasks
from tests.support import until
from tests.support.discord.rules import components
from tests.support.model import call, say

GUILD = 4242


@asynccontextmanager
async def simulated(start, monkeypatch):
    """simcord signs the client in and feeds it events itself, in place of the socket."""
    adapter = DiscordAdapter(Options(guilds=[GUILD]), "token")

    async def nothing(*arguments, **options):
        return None

    async def connect():
        await adapter.client.on_connect()
        await asyncio.Event().wait()

    # simcord waits for all work that an event starts, on a clock of its own. A turn's work is left out of that.
    start_task = Tasks.start
    monkeypatch.setattr(Tasks, "start", lambda *arguments: contextvars.Context().run(start_task, *arguments))
    async with simcord.run(adapter.client, settle_timeout=30) as env:
        guild = env.create_guild("Acme", id=GUILD)
        channel, ann = guild.create_text_channel("general"), guild.add_member(env.create_user("ann"))
        for name, stand_in in {
            "login": nothing,
            "connect": connect,
            "_hang_up": nothing,
            "close": nothing,
        }.items():
            monkeypatch.setattr(adapter.client, name, stand_in)
        async with start(adapter):
            await until(lambda: ann.available_commands(channel))
            yield env, adapter, channel, ann


def text(message):
    found = components({"components": [part.to_dict() for part in message.components]})
    return "\n".join(part["content"] for part in found if "content" in part)


async def shown(channel, wanted):
    return await until(
        lambda: next((message for message in channel.history() if wanted in text(message)), None)
    )


def private_text(result):
    messages = [result.response] if result.response and result.ephemeral else result.followups
    return "\n".join(text(message.message) for message in messages)


async def test_a_mention_is_answered_in_a_thread_and_its_card_and_table_work(model, start, monkeypatch):
    model.script(call("count"), say("There are 60."), say("Still 60.", when="Sure?"))
    async with simulated(start, monkeypatch) as (_, adapter, channel, ann):
        await ann.send(channel, f"{adapter.client.user.mention} How many?")
        [thread] = await until(lambda: channel.threads)
        answer = await shown(thread, "rows 1-25 of 60")
        assert thread.name == "How many?" and "There are 60." in text(answer)

        await ann.click(await shown(thread, "▸ desk · Finished"), label="Details")
        card = await shown(thread, "▾ desk · Finished")
        assert "count · done · 60 rows" in text(card)
        assert "rows 1-25 of 60" in private_text(await ann.click(card, label="SQL and rows"))

        await ann.click(answer, label="Show more")
        await shown(thread, "rows 26-50 of 60")
        await ann.click(answer, label="Download CSV")
        [file] = await until(lambda: thread.last_message.attachments)
        assert len((await file.read()).splitlines()) == 61

        await ann.send(thread, "Sure?")
        await shown(thread, "Still 60.")


async def test_crew_completes_asks_and_helps_and_a_dm_is_answered(model, start, monkeypatch):
    model.script(say("Four.", when="2 + 2"), say("Hello.", when="Hi there"))
    async with simulated(start, monkeypatch) as (_, _, channel, ann):
        assert (await ann.autocomplete(channel, "crew", "command", "he"))[0]["value"] == "help"
        assert "`ask TEXT`" in private_text(await ann.slash(channel, "crew", command="help"))
        await ann.slash(channel, "crew", command="ask", text="2 + 2?")
        await shown((await until(lambda: channel.threads))[0], "Four.")
        await ann.send_dm("Hi there")
        await shown(ann.user.dm_channel, "Hello.")


async def test_a_form_comes_back_with_its_values_and_a_chart_has_its_alt_text(model, start, monkeypatch):
    async def on_command(self, command):
        fields = [
            Field("name", "Name", "desk", required=True),
            Field("mode", "Mode", "a", choices=["a", "b"]),
        ]
        return (
            Form("Edit", "save 1", fields) if command.via == "typed" else Post.of(str(dict(command.values)))
        )

    monkeypatch.setattr(Listener, "on_command", on_command)
    monkeypatch.setattr("adapters.discord.interactions.DEFER_SECONDS", 60)
    async with simulated(start, monkeypatch) as (_, adapter, channel, ann):
        sent = await ann.submit_modal(
            await ann.slash(channel, "crew", command="edit"), {"name": "x", "mode": ["b"]}
        )
        assert private_text(sent) == "{'name': 'x', 'mode': 'b'}"

        Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
        chart = Upload("売上 by month.png", "image/png", png.getvalue(), "Sales rise")
        await adapter.send(Place("discord", str(channel.id)), Post([chart]), "0" * 24)
        assert channel.last_message.components[0].items[0].description == "Sales rise"
