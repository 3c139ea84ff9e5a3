"""What a command's handler is given."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adapters.base import Adapter
from adapters.inbound import Command, Person, Place
from adapters.platforms import PLATFORMS
from bot import access
from bot.commands.table import Spec
from bot.errors import Refusal
from harnesses.run import Turn
from storage.database import Row

if TYPE_CHECKING:
    from bot.app import App

_NATIVE = re.compile(r"[\w.@-]{1,60}")


@dataclass(slots=True)
class Call:
    app: "App"
    adapter: Adapter
    command: Command
    spec: Spec
    person: Person
    text: str
    """What follows the command's name."""
    turn: Turn | None = None
    """For a queued command: its own run, with the Supervisor that pays for its model calls."""
    failure: str = ""
    """Set by a queued command that has a reply to show, and yet must end as failed."""

    @property
    def place(self) -> Place:
        return self.command.place

    @property
    def is_admin(self) -> bool:
        return access.is_admin(self.app.settings, self.person)

    def usage(self) -> Refusal:
        return Refusal(f"Write it as `{f'{self.spec.name} {self.spec.arguments}'.strip()}`.", "usage")

    def numbers(self, texts: list[str]) -> list[int]:
        if not all(text.isdecimal() and len(text) < 10 for text in texts):
            raise self.usage()
        return [int(text) for text in texts]

    def id(self, text: str) -> str:
        """A person's or channel's id, as typed. Raises Refusal for one that could match nothing."""
        platform, _, native = text.partition(":")
        if platform not in (*PLATFORMS, *self.app.adapters, "terminal", "api") or not _NATIVE.fullmatch(
            native
        ):
            problem = (
                f"Write the id with its platform, as in `{self.person.id}` or `{self.place.channel_id}`."
            )
            raise Refusal(f"{problem} `usage person` and `usage channel` list ids.", "usage")
        return text

    def check_fence(self, run: Row, source: str) -> None:
        """Reading an answer does not open the rest of its rows to someone whom their fence keeps out."""
        closed = access.closed_resources(self.app.settings, run.channel, self.person.id)
        if source in closed and not self.adapter.sees_all:
            raise Refusal(f"The rows of `{source}` are not open to you.", "forbidden")

    async def can_see(self, run: Row) -> bool:
        """Nobody sees a run from a place that they could not read, admins included."""
        place = Place(**run.request["place"])
        if run.person == self.person.id or self.adapter.sees_all:
            return True
        if run.request["private"] or place.platform != self.place.platform:
            return False
        return run.thread == self.place.thread_id or await self.adapter.can_read(self.person.id, place)

    async def run(self, id: str) -> Row:
        """A run that this person may see. Raises Refusal otherwise."""
        run = await self.app.store.runs.get(id)
        if run is None or not await self.can_see(run):
            raise Refusal("There is no such run, or it has expired.", "not_found")
        return run
