"""Reading back: a thread's earlier messages, what was missed, and whether a post of ours arrived."""

from datetime import UTC, datetime

from discord.utils import DISCORD_EPOCH, time_snowflake

from adapters.discord.components import mark
from adapters.discord.directory import Directory, target
from adapters.discord.gateway import Gateway
from adapters.discord.incoming import is_from_others, to_message, to_remark
from adapters.discord.rest import Json, Refused, messages
from adapters.discord.widgets import walk
from adapters.inbound import Message, Place, Remark

PAGE = 100
MAX_PAGES = 20
CLOCK_SKEW_SECONDS = 60


class History:
    def __init__(self, client: Gateway, directory: Directory) -> None:
        self._client, self._rest, self._directory = client, client.rest, directory

    async def remarks(self, place: Place, limit: int) -> list[Remark]:
        me = self._client.me
        before: Json = {"before": place.message} if place.message else {}
        events = await self._rest.call(messages("GET", target(place)), limit=PAGE, **before)
        latest = [event for event in _oldest_first(events) if is_from_others(event, me)][-limit:]
        if place.thread not in ("", place.message, *(str(event["id"]) for event in latest)):
            latest[:0] = [root for root in await self._root(place) if is_from_others(root, me)]
        remarks = [to_remark(event, me) for event in latest]
        return [remark for remark in remarks if remark.text or remark.attachments]

    async def _root(self, place: Place) -> list[Json]:
        """It shares the thread's id, and lies in the channel or, for a forum post, in the thread. Some have none."""
        for channel in (place.channel, place.thread):
            try:
                return _oldest_first([await self._rest.call(messages("GET", channel, place.thread))])
            except Refused:
                continue
        return []

    async def missed(self, place: Place, since: float) -> list[Message]:
        if not place.direct and place.space not in self._directory.served:
            return []
        me, found = self._client.me, []
        for event in await self._after(place, since):
            if is_from_others(event, me):
                found.append(await self.read(event, place.space, target(place)))
        return found

    async def read(self, event: Json, guild: str, channel: str) -> Message:
        directory, author = self._directory, event["author"]
        directory.note_person(guild, author, event.get("member"))
        place = await directory.place(guild, channel, str(author["id"]), str(event["id"]))
        own_roles = await directory.own_roles(guild, event.get("mention_roles") or [])
        return to_message(event, place, self._client.me, own_roles)

    async def find(self, place: Place, key: str, since: float) -> str | None:
        try:
            events = await self._after(place, since - CLOCK_SKEW_SECONDS)
        except Refused:
            return None  # We may not read here. The nonce still stops a repeat for a few minutes.
        for event in events:
            marked = event.get("nonce") == key or any(part.get("id") == mark(key) for part in walk(event))
            if marked and str(event["author"]["id"]) == self._client.me:
                return str(event["id"])
        return None

    async def _after(self, place: Place, since: float) -> list[Json]:
        after = time_snowflake(datetime.fromtimestamp(max(since, DISCORD_EPOCH / 1000), UTC))
        events: list[Json] = []
        for _ in range(MAX_PAGES):
            page = await self._rest.call(messages("GET", target(place)), limit=PAGE, after=after)
            events += _oldest_first(page)
            if len(page) < PAGE:
                break
            after = events[-1]["id"]
        return events


def _oldest_first(events: list[Json]) -> list[Json]:
    """A proxy may answer a route that it lacks with an empty success."""
    return sorted((event for event in events if "author" in event), key=lambda event: int(event["id"]))
