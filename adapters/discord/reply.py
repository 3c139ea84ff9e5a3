"""Answering one interaction: once within three seconds, and then for a quarter of an hour by its token."""

from discord.http import Route

from adapters.discord import layout
from adapters.discord.components import EPHEMERAL, Body
from adapters.discord.rest import Json, Rest
from adapters.discord.sender import put
from adapters.outbound import Post, Upload
from adapters.splitting import split_aside

MESSAGE, THINKING, SEEN, UPDATE, CHOICES, MODAL = 4, 5, 6, 7, 8, 9
"""The kinds of first response."""


class Reply:
    def __init__(self, rest: Rest, event: Json) -> None:
        self._rest, self._event = rest, event
        self.acknowledged = False
        self._thinking = False
        """A private "is thinking…" stands there, and must be filled or taken away."""

    @property
    def clicked(self) -> Json | None:
        """The message whose button led here."""
        return self._event.get("message")

    @property
    def mark(self) -> int | None:
        """The clicked message's mark, which a redrawn one must keep."""
        components: list[Json] = (self.clicked or {}).get("components") or [{}]
        return components[0].get("id")

    async def respond(self, kind: int, data: Json | None = None) -> None:
        # These parameter names give each interaction a rate-limit bucket of its own in the SDK.
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        route = Route("POST", path, webhook_id=self._event["id"], webhook_token=self._event["token"])
        await self._rest.call(route, {"type": kind} | ({"data": data} if data else {}))
        self.acknowledged = True

    async def defer(self) -> None:
        if self.acknowledged:
            return
        if self.clicked:
            await self.respond(SEEN)
        else:
            await self.respond(THINKING, {"flags": EPHEMERAL})
            self._thinking = True

    async def nothing(self) -> None:
        await self.defer()
        if self._thinking:
            self._thinking = False
            await self._rest.call(self._route("DELETE", "/messages/@original"))

    async def show(self, post: Post, *, replace: bool = False) -> None:
        """To this person alone; with `replace`, its first piece takes the place of the clicked message."""
        pieces = await split_aside(layout.split, post)
        if any(isinstance(part, Upload) for part in pieces[0].parts):
            await self.defer()  # An upload may take longer than the three seconds.
        if replace and self.clicked:
            await put(pieces.pop(0), self.mark, self._update, new=False)
        for piece in pieces:
            await put(piece, None, self._add, new=True)

    async def _update(self, body: Body) -> None:
        json = body.as_edit()
        if self.acknowledged:
            await self._rest.call(self._route("PATCH", "/messages/@original"), json, body.uploads)
        else:
            await self.respond(UPDATE, json)

    async def _add(self, body: Body) -> None:
        private = body.json | {"flags": body.json["flags"] | EPHEMERAL}
        if not self.acknowledged:
            await self.respond(MESSAGE, private)
        elif self._thinking:
            await self._rest.call(self._route("PATCH", "/messages/@original"), body.json, body.uploads)
            self._thinking = False
        else:
            await self._rest.call(self._route("POST"), private, body.uploads, with_components="true")

    def _route(self, method: str, rest: str = "") -> Route:
        path = "/webhooks/{webhook_id}/{webhook_token}" + rest
        return Route(
            method, path, webhook_id=self._event["application_id"], webhook_token=self._event["token"]
        )
