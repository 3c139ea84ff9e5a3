"""What the loopback Discord knows: servers, people, channels, messages and permissions."""

import time
from dataclasses import dataclass, field

from discord import Permissions

EPOCH_MS = 1420070400000
THEN = "2026-01-01T00:00:00+00:00"
GUILD, FOREIGN_GUILD, APP, OWNER = "9001", "9002", "7000", "7999"
OWN_ROLE, MANAGERS, FANS = "8001", "8002", "8003"
PEOPLE = {"admin": "7001", "member": "7002", "other": "7003", "guest": "7004", "bot": "7005"}
PEOPLE |= {"manager": "7006", "outsider": "7007"}
CHANNELS = {"general": "6001", "secret": "6002", "forum": "6003", "foreign": "6004"}
CHANNELS |= {f"c{number}": f"610{number}" for number in range(10)}
DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 1, 11, 12, 15
EPHEMERAL, LOADING, V2 = 1 << 6, 1 << 7, 1 << 15
VIEW = Permissions(view_channel=True).value
EVERYONE = Permissions(view_channel=True, send_messages=True, read_message_history=True).value
INVITED = 309237763136


class Refusal(Exception):
    def __init__(self, status, code, message):
        self.status, self.code, self.message = status, code, message


@dataclass
class Stored:
    """A message: what the API shows, and what only the server knows."""

    json: dict
    files: dict = field(default_factory=dict)
    only_for: str = ""
    pings: bool = False


def user(id):
    name = next((name for name, known in PEOPLE.items() if known == id), "threadcrew")
    is_bot = {"bot": True} if name in ("bot", "threadcrew") else {}
    return {"id": id, "username": name, "global_name": name, "discriminator": "0", "avatar": None} | is_bot


def _role(id, name, permissions, **more):
    return {"id": id, "name": name, "permissions": str(permissions), "position": 1} | more


class World:
    def __init__(self):
        self._last_id = 0
        self.roles = {
            GUILD: [
                _role(GUILD, "@everyone", EVERYONE, position=0),
                _role(OWN_ROLE, "threadcrew", INVITED, managed=True, tags={"bot_id": APP}),
                _role(MANAGERS, "managers", Permissions(manage_guild=True).value),
                _role(FANS, "fans", 0),
            ],
            FOREIGN_GUILD: [_role(FOREIGN_GUILD, "@everyone", EVERYONE | INVITED, position=0)],
        }
        self.members = {
            GUILD: {id: [] for name, id in PEOPLE.items() if name != "outsider"},
            FOREIGN_GUILD: {PEOPLE["outsider"]: [], PEOPLE["admin"]: [], APP: []},
        }
        self.members[GUILD] |= {APP: [OWN_ROLE], PEOPLE["manager"]: [MANAGERS]}
        self.channels, self.messages, self.thread_members = {}, {}, {}
        self.by_id, self.commands = {}, []
        for name, id in CHANNELS.items():
            guild, type = FOREIGN_GUILD if name == "foreign" else GUILD, FORUM if name == "forum" else 0
            self._add({"id": id, "type": type, "guild_id": guild, "name": name, "position": 0})
            self.channels[id]["permission_overwrites"] = []
        self.overwrite(CHANNELS["secret"], GUILD, deny=VIEW)
        for id in (APP, PEOPLE["admin"]):
            self.overwrite(CHANNELS["secret"], id, allow=VIEW)

    def new_id(self):
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - EPOCH_MS) << 22)
        return str(self._last_id)

    def _add(self, channel):
        self.channels[channel["id"]], self.messages[channel["id"]] = channel, {}
        return channel

    def overwrite(self, channel, id, allow=0, deny=0):
        rule = {"id": id, "type": int(id != GUILD), "allow": str(allow), "deny": str(deny)}
        rules = self.channels[channel]["permission_overwrites"]
        rules[:] = [*(old for old in rules if old["id"] != id), rule]

    def dm(self, person):
        id = f"5{person}"
        return self.channels.get(id) or self._add({"id": id, "type": DM, "recipients": [user(person)]})

    def add_thread(self, parent, id, name, type=PUBLIC_THREAD, members=()):
        metadata = {
            "archived": False,
            "locked": False,
            "auto_archive_duration": 1440,
            "archive_timestamp": THEN,
        }
        self.thread_members[id] = {APP, *members}
        thread = {"id": id, "type": type, "guild_id": self.channels[parent]["guild_id"], "parent_id": parent}
        counts = {"owner_id": APP, "message_count": 0, "member_count": 1}
        return self._add(thread | counts | {"name": name, "thread_metadata": metadata})

    def channel(self, id):
        if id not in self.channels:
            raise Refusal(404, 10003, "Unknown Channel")
        return self.channels[id]

    def message(self, channel, id):
        if id not in self.messages[self.channel(channel)["id"]]:
            raise Refusal(404, 10008, "Unknown Message")
        return self.messages[channel][id]

    def add_message(self, channel, author, only_for="", id=None, **fields):
        blank = {"content": "", "attachments": [], "embeds": [], "components": [], "mentions": []}
        blank |= {"mention_roles": [], "mention_everyone": False, "type": 0, "flags": 0, "timestamp": THEN}
        id = id or self.new_id()
        stored = Stored(
            blank | {"id": id, "channel_id": channel, "author": user(author)} | fields, {}, only_for
        )
        self.by_id[id] = stored
        if not only_for:
            self.messages[channel][id] = stored
        return stored

    def delete_message(self, id):
        self.messages[self.by_id.pop(id).json["channel_id"]].pop(id, None)

    def member(self, guild, id):
        if id not in self.members.get(guild, ()):
            raise Refusal(404, 10007, "Unknown Member")
        flags = 1 << 4 if id == PEOPLE["guest"] else 0
        return {"user": user(id), "roles": self.members[guild][id], "joined_at": THEN, "flags": flags}

    def guild(self, id):
        if id not in self.roles:
            raise Refusal(404, 10004, "Unknown Guild")
        return {
            "id": id,
            "name": "Acme" if id == GUILD else "Elsewhere",
            "owner_id": OWNER,
            "roles": self.roles[id],
        }

    def guild_channels(self, id, *, threads=False):
        found = [channel for channel in self.channels.values() if channel.get("guild_id") == id]
        return [channel for channel in found if ("thread_metadata" in channel) == threads]

    def permissions(self, channel, person):
        channel = self.channels[channel.get("parent_id", channel["id"])]
        guild = channel["guild_id"]
        held, value = [guild, *self.members[guild].get(person, ())], 0
        for role in self.roles[guild]:
            value |= int(role["permissions"]) if role["id"] in held else 0
        for id in (*held, person):
            for rule in (rule for rule in channel["permission_overwrites"] if rule["id"] == id):
                value = value & ~int(rule["deny"]) | int(rule["allow"])
        return Permissions(value)

    def require(self, channel, *names):
        """That the bot may do this here."""
        if channel["type"] != DM:
            allowed = self.permissions(channel, APP)
            if not allowed.view_channel:
                raise Refusal(403, 50001, "Missing Access")
            if not all(getattr(allowed, name) for name in names):
                raise Refusal(403, 50013, "Missing Permissions")
