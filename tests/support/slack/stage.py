"""People at the loopback Slack."""

import asyncio
import html
import time
from dataclasses import dataclass

from adapters.slack.setup import configure
from tests.support import until
from tests.support.slack import oracles
from tests.support.slack.reader import controls, see
from tests.support.slack.rules import check_view
from tests.support.slack.server import APP_TOKEN, BOT_TOKEN, Server
from tests.support.slack.workspace import BOT_USER, TEAM, channel_of, dm_id, public, user_id
from tests.support.stage import Said, Stage

PATIENCE = 30
"""Slack gives an acknowledgement and a trigger 3 seconds. A busy test machine gets more."""


@dataclass
class Typed(Said):
    """A slash command, which leaves no message."""

    body: dict
    at: str


class SlackStage(Stage):
    """With `speed`, Slack's rate limits and the adapter's scheduler both run that many times faster.

    `SlackStage(speed=1)` has the real limits, and `SlackStage(limits=False)` has none. Beyond the usual
    names there are the person `outsider` and the channels `shared` and `absent`, where the bot is not.
    On the way out, all that was sent is checked against the outside oracles.
    """

    name = "slack"

    def __init__(self, *, limits=True, speed=20):
        self.server = Server(limits, speed)
        self.workspace = self.server.workspace
        self.env = {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}
        self._scale = speed if limits else 100_000
        self._events = {}

    async def __aenter__(self):
        await self.server.start()
        self.settings = {"slack": {"api_url": f"{self.server.url}/api/", "rate_scale": self._scale}}
        return self

    async def __aexit__(self, failure, *_):
        await self.server.stop()
        if not failure:
            assert not self.server.malformed, self.server.malformed
            await oracles.check(self.server.calls)

    @property
    def rate_limited(self):
        """How many calls got a 429 that no test asked for."""
        return self.server.rate_limited

    def adapter(self):
        return configure(self.settings["slack"])

    def person_id(self, who):
        return f"slack:{user_id(who)}"

    def channel_id(self, channel):
        return f"slack:{channel_of(channel)}"

    async def event(self, event, channel=""):
        """Send any event. Gives a future of its acknowledgement."""
        shared = self.workspace.channels.get(channel, {}).get("is_ext_shared", False)
        body = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": self.workspace.new_id("Ev"),
            "event": event,
        }
        return await self.server.push("events_api", body | {"is_ext_shared_channel": shared})

    async def say(self, text, *, who="member", channel="general", thread=None, mention=True, files=None):
        id = thread.channel if thread else channel_of(channel, who)
        text = (f"<@{BOT_USER}> " if mention and id[0] != "D" else "") + html.escape(text, quote=False)
        shared = [public(self.workspace.add_file(name, data)) for name, data in (files or {}).items()]
        more = {"subtype": "file_share", "files": shared} if shared else {}
        return await self.write(text, who=who, channel=channel, thread=thread, **more)

    async def write(self, text, *, who="member", channel="general", thread=None, **fields):
        """As `say`, but `text` is in Slack's own notation and `fields` go into the message as they are."""
        id = thread.channel if thread else channel_of(channel, who)
        fields |= {"bot_id": "B0OTHER"} if who == "bot" else {}
        message = self.workspace.add(
            id, thread and self._root(thread), user=user_id(who), text=text, **fields
        )
        event = public(message) | {"channel": id, "team": TEAM, "event_ts": message["ts"]}
        kind = "im" if id[0] == "D" else "group" if self.workspace.channels[id]["is_private"] else "channel"
        events = [event | {"channel_type": kind}]
        if f"<@{BOT_USER}>" in text and kind != "im":
            events.insert(len(self._events) % 2, public(event, "subtype") | {"type": "app_mention"})
        self._events[message["ts"]] = events
        await self.redeliver(said := Said(id, message.get("thread_ts", message["ts"]), message["ts"]))
        return said

    async def redeliver(self, said):
        if isinstance(said, Typed):
            await self.server.push("slash_commands", said.body)
        for event in self._events.get(said.id, ()):
            await self.event(event, said.channel)

    def _trigger(self, user):
        self.workspace.triggers[trigger := self.workspace.new_id("trigger")] = (user, time.time() + PATIENCE)
        return trigger

    async def _acknowledged(self, kind, body):
        return await asyncio.wait_for(await self.server.push(kind, body), PATIENCE)

    async def command(self, text, *, who="member", channel="general", files=None):
        if files:  # a slash command carries none, so a person attaches them to a message
            return await self.say(f"crew {text}", who=who, channel=channel, files=files)
        user, id = user_id(who), channel_of(channel, who)
        body = {
            "command": "/crew",
            "text": html.escape(text, quote=False),
            "team_id": TEAM,
            "user_id": user,
            "channel_id": id,
            "trigger_id": self._trigger(user),
            "response_url": self.server.response_url(id, user),
        }
        typed = Typed(id, "", body["trigger_id"], body, self.workspace.new_ts())
        await self._acknowledged("slash_commands", body)
        self._root(typed)
        return typed

    def _root(self, said):
        """A command's thread starts at the first message that the bot then posts with its question."""
        if isinstance(said, Typed) and not said.thread:
            question = html.unescape(said.body["text"]).partition(" ")[2][:40]
            for (channel, ts), thread in self.workspace.threads.items():
                ours = channel == said.channel and ts > said.at and thread[0]["user"] == BOT_USER
                if ours and any(question in block.get("text", "") for block in thread[0]["blocks"]):
                    said.thread = ts
                    break
        return said.thread

    def _find(self, seen):
        space = self.workspace
        shown = [*space.homes.values(), *space.modals.values(), *reversed(space.messages.values())]
        shown += [message for messages in space.ephemeral.values() for message in messages]
        return next(each for each in shown if seen.ref in (each.get("ts"), each.get("id")))

    async def click(self, seen, label, *, who="member", option=0):
        """A menu counts as a button, and `option` picks from it."""
        message, user = self._find(seen), user_id(who)
        element = next(element for name, element in controls(message) if name == label)
        chosen = {"selected_option": element["options"][option]} if "options" in element else {}
        action = public(element, "options") | chosen | {"block_id": "b", "action_ts": self.workspace.new_ts()}
        body = self._interaction("block_actions", user) | {"actions": [action]}
        if "ts" in message:
            channel, private = message["_channel"], "_private" in message
            container = {
                "type": "message",
                "message_ts": message["ts"],
                "channel_id": channel,
                "is_ephemeral": private,
            }
            body |= {"container": container, "channel": {"id": channel}}
            body |= {"response_url": self.server.response_url(channel, user, message)}
            body |= {} if private else {"message": public(message)}
        else:
            body |= {"container": {"type": "view", "view_id": message["id"]}, "view": message}
        await self._acknowledged("interactive", body)

    def _interaction(self, kind, user):
        person = {"id": user, "team_id": self.workspace.users[user]["team_id"]}
        return {"type": kind, "team": {"id": TEAM}, "user": person, "trigger_id": self._trigger(user)}

    async def form(self, *, who="member"):
        view = await until(
            lambda: "submit" in (modal := self.workspace.modals.get(user_id(who), {})) and modal
        )
        elements = {block["block_id"]: block["element"] for block in view["blocks"]}
        return {
            name: element.get("initial_value") or element.get("initial_option", {}).get("value", "")
            for name, element in elements.items()
        }

    async def submit(self, values, *, who="member"):
        values, state = await self.form(who=who) | values, {}
        view = self.workspace.modals.pop(user := user_id(who))
        for block in view["blocks"]:
            element, value = block["element"], values[block["block_id"]]
            assert value or block["optional"], f"Slack would not send the form without {block['block_id']}"
            if "options" in element:
                given = {
                    "selected_option": next((o for o in element["options"] if o["value"] == value), None)
                }
            else:
                given = {"value": value or None}
            state[block["block_id"]] = {element["action_id"]: {"type": element["type"], **given}}
        body = self._interaction("view_submission", user) | {"view": view | {"state": {"values": state}}}
        if (reply := await self._acknowledged("interactive", body)).get("response_action") == "update":
            check_view(reply["view"])
            self.workspace.modals[user] = reply["view"] | {"id": view["id"]}

    async def react(self, seen, *, up=True, who="member", added=True):
        message = self._find(seen)
        event = {
            "type": "reaction_added" if added else "reaction_removed",
            "user": user_id(who),
            "reaction": "+1" if up else "-1",
            "item_user": message["user"],
            "item": {"type": "message", "channel": message["_channel"], "ts": message["ts"]},
        }
        await asyncio.wait_for(await self.event(event, message["_channel"]), PATIENCE)

    async def home(self, who="member"):
        """Open the Home tab, and give it once it is drawn."""
        self.workspace.homes.pop(user := user_id(who), None)
        await self.event({"type": "app_home_opened", "user": user, "channel": dm_id(user), "tab": "home"})
        return self.see(await until(lambda: self.workspace.homes.get(user)))

    def see(self, message):
        return see(message, self.workspace.files)

    def replies(self, said):
        """The bot's messages in the thread, as Slack stores them."""
        thread = self.workspace.threads.get((said.channel, self._root(said)), [])
        return [message for message in thread[1:] if message["user"] == BOT_USER]

    def thread(self, said):
        return [self.see(message) for message in self.replies(said)]

    def private(self, who="member"):
        """What only they see in a channel, and what the bot has written in their DM outside any thread."""
        space, user = self.workspace, user_id(who)
        roots = [thread[0] for (id, _), thread in space.threads.items() if id == dm_id(user) and thread]
        messages = [*space.ephemeral[user], *(root for root in roots if root["user"] == BOT_USER)]
        return [self.see(message) for message in sorted(messages, key=lambda message: message["ts"])]

    async def drop_connection(self):
        self.server.drop()

    def fail_next(self, status, *, after_effect=False):
        self.server.failures.append((status, after_effect))
