"""The loopback gateway: sessions, heartbeats, intents and resuming."""

import json
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.support.discord.world import APP, user

TOKEN = "NzAwMA.loopback.token"
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, ACK = 0, 1, 2, 6, 9, 10, 11
MESSAGE_CONTENT = 1 << 15


@dataclass
class Session:
    intents: int
    socket: web.WebSocketResponse
    events: list = field(default_factory=list)
    """Kept for a resume."""


class Gateway:
    def __init__(self, world, message_content):
        self.world, self.message_content = world, message_content
        self.url = ""
        self.sessions, self.sockets = {}, set()
        self.identified = 0
        self.heartbeat_ms = 41250
        self.silenced = set()
        """Sockets that stay open and deliver nothing."""

    async def serve(self, request):
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        self.sockets.add(socket)
        try:
            await self._send(socket, {"op": HELLO, "d": {"heartbeat_interval": self.heartbeat_ms}})
            while (frame := await socket.receive()).type == WSMsgType.TEXT:
                await self._receive(socket, **json.loads(frame.data))
            if frame.type == WSMsgType.CLOSE and frame.data in (1000, 1001):
                self.sessions = {id: kept for id, kept in self.sessions.items() if kept.socket is not socket}
        finally:
            self.sockets.discard(socket)
        return socket

    async def _send(self, socket, frame):
        if socket not in self.silenced and not socket.closed:
            try:
                await socket.send_json(frame)
            except ConnectionError:
                self.sockets.discard(socket)

    async def _receive(self, socket, op, d):
        if op == HEARTBEAT:
            await self._send(socket, {"op": ACK})
        elif d["token"] != TOKEN:
            await socket.close(code=4004)
        elif op == IDENTIFY:
            await self._identify(socket, d["intents"])
        elif op == RESUME and (session := self.sessions.get(d["session_id"])):
            session.socket = socket
            for frame in session.events[d["seq"] :]:
                await self._send(socket, frame)
            await self._tell(session, "RESUMED", {})
        else:
            await self._send(socket, {"op": INVALID_SESSION, "d": False})

    async def _identify(self, socket, intents):
        world = self.world
        self.identified += 1
        if intents & MESSAGE_CONTENT and not self.message_content:
            await socket.close(code=4014)
            return
        self.sessions[id := world.new_id()] = session = Session(intents, socket)
        ready = {"v": 10, "user": user(APP), "session_id": id, "resume_gateway_url": self.url}
        guilds = [{"id": guild, "unavailable": True} for guild in world.roles]
        await self._tell(session, "READY", ready | {"guilds": guilds, "application": {"id": APP, "flags": 0}})
        for guild in world.roles:
            inside = {"channels": world.guild_channels(guild), "members": [world.member(guild, APP)]}
            inside |= {"threads": world.guild_channels(guild, threads=True), "unavailable": False}
            await self._tell(session, "GUILD_CREATE", world.guild(guild) | inside)

    async def _tell(self, session, name, event):
        session.events.append(frame := {"op": DISPATCH, "t": name, "s": len(session.events) + 1, "d": event})
        await self._send(session.socket, frame)

    async def dispatch(self, name, event):
        for session in list(self.sessions.values()):
            hides = name == "MESSAGE_CREATE" and not session.intents & MESSAGE_CONTENT
            await self._tell(
                session, name, without_content(event) if hides and "guild_id" in event else event
            )

    async def announce(self, stored, name="MESSAGE_CREATE"):
        event, guild = dict(stored.json), self.world.channels[stored.json["channel_id"]].get("guild_id")
        if guild:
            member = self.world.member(guild, event["author"]["id"])
            event |= {"guild_id": guild, "member": {k: v for k, v in member.items() if k != "user"}}
        await self.dispatch(name, event)

    async def drop(self, *, resumable):
        if not resumable:
            self.sessions.clear()
        for socket in list(self.sockets):
            await socket.close(code=4000)


def without_content(message):
    """A server's message as a bot without the intent gets it."""
    if APP in (message["author"]["id"], *(person["id"] for person in message["mentions"])):
        return message
    return message | {"content": "", "attachments": [], "embeds": [], "components": []}
