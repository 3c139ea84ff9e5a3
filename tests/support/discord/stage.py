"""People on the loopback Discord."""

import re
import time

from discord import Permissions

from adapters.discord.setup import configure
from tests.support import until
from tests.support.discord import reading, rules
from tests.support.discord.api import Interaction
from tests.support.discord.gateway import TOKEN
from tests.support.discord.server import Fault, Server
from tests.support.discord.world import APP, CHANNELS, GUILD, LOADING, PEOPLE, user
from tests.support.stage import Said, Stage

COMMAND, CLICK, AUTOCOMPLETE, SUBMIT = 2, 3, 4, 5


def is_post(call):
    return call.method in ("POST", "PATCH") and call.path.endswith(("/messages", "/messages/{message_id}"))


class DiscordStage(Server, Stage):
    """Besides the usual: the people `manager` and `outsider`, and the channels `forum` and `foreign`.

    A DM is one conversation with no threads, and a whisper that follows no interaction arrives there.
    """

    name = "discord"
    env = {"DISCORD_TOKEN": TOKEN}

    def __init__(self, **options):
        super().__init__(**options)
        self._forms = {}
        self._announced = set()

    @property
    def settings(self):
        section = {"guilds": [int(GUILD)], "api_url": f"{self.url}/api/v10", "gateway_url": self.gateway.url}
        return {"discord": section, "admins": [self.person_id("admin")]}

    def adapter(self, **options):
        return configure(self.settings["discord"] | options)

    def person_id(self, who):
        return f"discord:{PEOPLE[who]}"

    def channel_id(self, channel):
        return f"discord:{self._channel(channel, 'member')}"

    def _channel(self, channel, who):
        return self.world.dm(PEOPLE[who])["id"] if channel == "dm" else CHANNELS[channel]

    def _attach(self, files):
        found = []
        for name, data in (files or {}).items():
            self.cdn[id := self.world.new_id()] = data
            found.append(
                {"id": id, "filename": name, "size": len(data), "url": f"{self.url}/cdn/{id}?ex=1&hm=2"}
            )
        return found

    async def say(
        self, text, *, who="member", channel="general", thread=None, mention=True, files=None, **fields
    ):
        """`fields` go into the message as they are. With `reply_to`, a message's id, it is a reply."""
        world, parent = self.world, thread.channel if thread else self._channel(channel, who)
        direct, id = "guild_id" not in world.channels[parent], None
        if channel == "forum" and not thread:
            thread = Said(parent, id := world.new_id(), id)
        if thread and not direct and thread.thread not in world.channels:
            await self.gateway.dispatch("THREAD_CREATE", world.add_thread(parent, thread.thread, "A thread"))
        content = f"<@{APP}> {text}".strip() if mention and not direct else text
        mentions = [user(id) for id in re.findall(r"<@(\d+)>", content)]
        if replied := fields.pop("reply_to", None):
            fields |= {"type": 19, "message_reference": {"message_id": replied}}
            fields["referenced_message"] = world.by_id[replied].json
            mentions.append(fields["referenced_message"]["author"])
        fields |= {"content": content, "mentions": mentions, "attachments": self._attach(files)}
        fields["mention_roles"] = re.findall(r"<@&(\d+)>", content)
        where = thread.thread if thread and not direct else parent
        stored = world.add_message(where, PEOPLE[who], id=id, **fields)
        await self.gateway.announce(stored)
        return Said(parent, thread.thread if thread else stored.json["id"], stored.json["id"])

    async def redeliver(self, said):
        await self.gateway.announce(self.world.by_id[said.id])

    async def interact(self, type, data, who, channel_id, message=None):
        """Send an interaction, and give it without waiting for its acknowledgement."""
        world, person = self.world, PEOPLE[who]
        id, channel = world.new_id(), world.channels[channel_id]
        event = {
            "id": id,
            "application_id": APP,
            "type": type,
            "data": data,
            "token": f"token{id}",
            "version": 1,
        }
        event |= {"channel_id": channel_id, "channel": channel} | ({"message": message} if message else {})
        if guild := channel.get("guild_id"):
            allowed = {"permissions": str(world.permissions(channel, person).value)}
            event |= {"guild_id": guild, "member": world.member(guild, person) | allowed}
        else:
            event["user"] = user(person)
        self.api.interactions[event["token"]] = interaction = Interaction(event, person, time.monotonic())
        await self.gateway.dispatch("INTERACTION_CREATE", event)
        return interaction

    async def _acknowledged(self, *arguments):
        interaction = await self.interact(*arguments)
        await until(lambda: interaction.acknowledged)
        return interaction

    async def _crew(self, type, options, who, channel, **more):
        crew = (await until(lambda: self.world.commands))[0]
        assert {option["name"] for option in options} <= {option["name"] for option in crew["options"]}
        data = {"id": crew["id"], "name": crew["name"], "type": 1, "options": options} | more
        return await self._acknowledged(type, data, who, self._channel(channel, who))

    async def command(self, text, *, who="member", channel="general", files=None):
        name, _, rest = text.partition(" ")
        options = [{"type": 3, "name": "command", "value": name or "help"}]
        options += [{"type": 3, "name": "text", "value": rest}] if rest else []
        attached = {file["id"]: file for file in self._attach(files)}
        options += [{"type": 11, "name": "file", "value": id} for id in attached]
        interaction = await self._crew(COMMAND, options, who, channel, resolved={"attachments": attached})
        by_id = self.world.by_id
        await until(
            lambda: not (first := by_id.get(interaction.original)) or not first.json["flags"] & LOADING
        )
        parent, id = interaction.event["channel_id"], interaction.event["id"]
        root = self._announcement(parent, id, f"<@{interaction.person}> asked:\n{rest.strip()[:20]}")
        return Said(parent, root or id, id)

    def _announcement(self, channel, after, start):
        for id, stored in self.world.messages[channel].items():
            if (
                int(id) > int(after)
                and id not in self._announced
                and reading.source(stored).startswith(start)
            ):
                self._announced.add(id)
                return id
        return None

    async def suggestions(self, typed):
        option = {"type": 3, "name": "command", "value": typed, "focused": True}
        return (await self._crew(AUTOCOMPLETE, [option], "member", "general")).response["data"]["choices"]

    async def click(self, seen, label, *, who="member", wait=True):
        message = self.world.by_id[seen.ref].json
        button = next(
            part for part in rules.components(message) if part["type"] == 2 and part["label"] == label
        )
        data = {"component_type": 2, "custom_id": button["custom_id"]}
        return await (self._acknowledged if wait else self.interact)(
            CLICK, data, who, message["channel_id"], message
        )

    def _open_form(self, who):
        for token, interaction in reversed(self.api.interactions.items()):
            if interaction.person == PEOPLE[who] and (interaction.response or {}).get("type") == 9:
                return None if token in self._forms else interaction
        return None

    async def form(self, *, who="member"):
        """On a busy machine the bot defers and offers a button instead, which a person would press."""
        pressed = set()
        while True:
            await until(lambda: self._open_form(who) or self._form_offer(who, pressed))
            if interaction := self._open_form(who):
                return {control["custom_id"]: _value(control) for control in _controls(interaction)}
            pressed.add((offer := self._form_offer(who, pressed)).ref)
            await self.click(offer, "Open the form", who=who)

    def _form_offer(self, who, pressed):
        last = self.private(who)[-1:]
        offers = [seen for seen in last if "Open the form" in seen.buttons and seen.ref not in pressed]
        return offers[0] if offers else None

    async def submit(self, values, *, who="member"):
        values = await self.form(who=who) | values
        opened = self._open_form(who)
        self._forms[opened.event["token"]] = values
        filled = [{"type": 18, "component": _filled(control, values)} for control in _controls(opened)]
        data = {"custom_id": opened.response["data"]["custom_id"], "components": filled}
        return await self._acknowledged(
            SUBMIT, data, who, opened.event["channel_id"], opened.event.get("message")
        )

    async def react(self, seen, *, up=True, who="member", added=True, emoji=None):
        message = self.world.by_id[seen.ref].json
        event = {
            "user_id": PEOPLE[who],
            "channel_id": message["channel_id"],
            "message_id": seen.ref,
            "type": 0,
        }
        event["emoji"] = {"id": None, "name": emoji or ("👍" if up else "👎")}
        if added:
            event["message_author_id"] = message["author"]["id"]
        if guild := self.world.channels[message["channel_id"]].get("guild_id"):
            event |= {"guild_id": guild} | (
                {"member": self.world.member(guild, PEOPLE[who])} if added else {}
            )
        await self.gateway.dispatch("MESSAGE_REACTION_ADD" if added else "MESSAGE_REACTION_REMOVE", event)

    def stored(self, said):
        """The bot's messages in the thread; or after it in a DM; or that reply to it in its channel."""
        messages = self.world.messages
        if said.thread in messages:
            found = list(messages[said.thread].values())
        elif "guild_id" not in self.world.channels[said.channel]:
            found = [stored for id, stored in messages[said.channel].items() if int(id) > int(said.thread)]
        else:
            found = messages[said.channel].values()
            found = [s for s in found if s.json.get("message_reference", {}).get("message_id") == said.thread]
        return [stored for stored in found if stored.json["author"]["id"] == APP]

    def thread(self, said):
        return [reading.read(stored) for stored in self.stored(said)]

    def private(self, who="member"):
        person, dm = PEOPLE[who], self._channel("dm", who)
        return [
            reading.read(stored)
            for stored in self.world.by_id.values()
            if (stored.only_for == person or stored.json["channel_id"] == dm)
            and stored.json["author"]["id"] == APP
            and not stored.json["flags"] & LOADING
        ]

    async def drop_connection(self, *, resumable=False):
        await self.gateway.drop(resumable=resumable)

    def fail_next(self, status, *, after_effect=False, matches=is_post, **more):
        self.faults.append(Fault(matches, status, after_effect=after_effect, **more))

    async def deny(self, channel, *permissions):
        """Take permissions, named as in discord.py, from the bot in a channel."""
        self.world.overwrite(
            CHANNELS[channel], APP, deny=Permissions(**dict.fromkeys(permissions, True)).value
        )
        await self.gateway.dispatch("CHANNEL_UPDATE", self.world.channels[CHANNELS[channel]])


def _controls(interaction):
    return [label["component"] for label in interaction.response["data"]["components"]]


def _value(control):
    chosen = [option["value"] for option in control.get("options", ()) if option.get("default")]
    return control.get("value") or "".join(chosen)


def _filled(control, values):
    value, given = values[control["custom_id"]], {"type": control["type"], "custom_id": control["custom_id"]}
    assert value or not control["required"], f"{control['custom_id']} is required"
    if "options" not in control:
        return given | {"value": value}
    assert not value or value in [option["value"] for option in control["options"]]
    return given | {"values": [value] if value else []}
