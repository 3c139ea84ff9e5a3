"""Who people are, and who can read a channel. Both are remembered briefly."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Generic, TypeVar

import structlog

from adapters.base import PlatformError, Unavailable
from adapters.inbound import Person, Place, Standing
from adapters.recent import Recent
from adapters.slack import PLATFORM, Json, native_id, our_id
from adapters.slack.web import Refused, Web

log = structlog.get_logger()
T = TypeVar("T")

PERSON_SECONDS = 60
"""How long someone who is no longer an admin, or a member, may still count as one."""
NAME_SECONDS = 3600
CHANNEL_SECONDS = 60
MEMBERS_SECONDS = 10


class Cache(Generic[T]):
    """Callers that ask at the same time share one fetch. A failure is not kept."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], seconds: float) -> None:
        self._fetch = fetch
        self._kept: Recent[str, asyncio.Future[T]] = Recent(seconds)

    def __contains__(self, key: str) -> bool:
        return self._kept.get(key) is not None

    async def get(self, key: str) -> T:
        if (fetch := self._kept.get(key)) is None:
            fetch = self._kept.put(key, asyncio.ensure_future(self._fetch(key)))
            fetch.add_done_callback(
                lambda done: (done.cancelled() or done.exception()) and self._kept.pop(key)
            )
        return await asyncio.shield(fetch)


class Directory:
    def __init__(self, web: Web) -> None:
        self.user = self.bot = self.team = self._enterprise = ""
        """Our own ids."""
        self._web = web
        self._people = Cache(self._fetch_person, PERSON_SECONDS / web.rates.scale)
        self._names: Recent[str, str] = Recent(NAME_SECONDS)
        self._channels = Cache(self._fetch_channel, CHANNEL_SECONDS / web.rates.scale)
        self._members = Cache(self._fetch_members, MEMBERS_SECONDS / web.rates.scale)

    async def sign_in(self) -> None:
        us = await self._web.call("auth.test")
        self.user, self.bot, self.team, self._enterprise = (
            us.get(name) or "" for name in ("user_id", "bot_id", "team_id", "enterprise_id")
        )

    def is_ours(self, message: Json) -> bool:
        return message.get("user") == self.user or message.get("bot_id", "none") == self.bot

    async def person(self, user: str) -> Person:
        if user.startswith("B"):  # an integration that has no user
            return Person(our_id(user), user, "bot")
        return await self._people.get(user)

    async def name(self, user: str) -> str:
        try:
            return self._names.get(user) or self._names.put(user, (await self.person(user)).name)
        except PlatformError as error:
            log.warning("a name could not be looked up", cause=str(error))
            return user

    async def _fetch_person(self, id: str) -> Person:
        try:
            user: Json = (await self._web.call("users.info", user=id)).get("user") or {}
        except Refused as refusal:
            if refusal.code not in ("user_not_found", "user_not_visible"):
                raise
            return Person(our_id(id), id, "outsider")
        profile = user.get("profile") or {}
        name = (
            profile.get("display_name")
            or profile.get("real_name")
            or user.get("real_name")
            or user.get("name")
        )
        return Person(our_id(id), name or id, self._standing(user))

    def _standing(self, user: Json) -> Standing:
        grid = user.get("enterprise_user") or {}
        here = (user.get("team_id") or self.team) == self.team
        if user.get("is_bot") or user.get("id") == "USLACKBOT":
            return "bot"
        if user.get("is_stranger") or not (here or grid.get("enterprise_id", "none") == self._enterprise):
            return "outsider"
        if user.get("is_restricted") or user.get("is_ultra_restricted") or user.get("deleted"):
            return "guest"
        rank = user if here else grid  # an admin of a sister workspace is only a member of ours
        return "admin" if rank.get("is_admin") or rank.get("is_owner") else "member"

    async def _fetch_channel(self, channel: str) -> Json:
        """Empty if Slack will not show it to us; then we cannot post there either."""
        try:
            return (await self._web.call("conversations.info", channel=channel)).get("channel") or {}
        except Refused as refusal:
            if refusal.code != "missing_scope":
                return {}
            log.warning("a channel counts as shared, since it could not be looked up", cause=str(refusal))
            return {"is_ext_shared": True}

    def bare_place(self, channel: str, thread: str, user: str, message: str = "") -> Place:
        """With nothing looked up."""
        direct = channel.startswith("D")
        return Place(PLATFORM, channel, thread, self.team, direct, asker=our_id(user), message=message)

    async def with_readers(self, place: Place, shared: bool | None = None) -> Place:
        """Fill in who can read there. An event says whether it is `shared`, and then never waits for the rest."""
        about: Json = {}
        if place.direct:
            return replace(place, shared=bool(shared))
        if shared is None:
            about = await self._channels.get(place.channel)
        elif place.channel in self._channels or self._web.rates.has_spare("conversations.info"):
            try:
                about = await self._channels.get(place.channel)
            except Unavailable as error:
                log.warning("a channel counts as private, since it could not be looked up", cause=str(error))
        if shared is None:
            shared = bool(about.get("is_ext_shared") or about.get("is_pending_ext_shared"))
        public = about.get("is_private") is False and not shared
        return replace(place, shared=shared, audience="everyone" if public else "channel")

    async def _fetch_members(self, channel: str) -> set[str]:
        members: set[str] = set()
        cursor = None
        while True:
            page = await self._web.call("conversations.members", channel=channel, limit=1000, cursor=cursor)
            members.update(page.get("members") or ())
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return members

    async def can_read(self, person: str, place: Place) -> bool:
        if place.direct:
            return person == place.asker
        user = native_id(person)
        try:
            public = (await self._channels.get(place.channel)).get("is_private") is False
            if public and (await self.person(user)).standing in ("admin", "member"):
                return True
            return user in await self._members.get(place.channel)
        except Refused as refusal:
            log.warning("a channel's members could not be read", cause=str(refusal))
            return False

    async def dm(self, person: str) -> str:
        """The id of our DM with someone."""
        opened = await self._web.call("conversations.open", users=native_id(person))
        return str(opened["channel"]["id"])
