"""Lines for the audit trail."""

from typing import TYPE_CHECKING

from adapters.inbound import Person
from bot import words
from harnesses.ids import new_id
from storage.admin.audit import Act

if TYPE_CHECKING:
    from bot.app import App

MAX_DETAIL = 300


def act(person: Person, action: str, detail: str) -> Act:
    """A line for a store to write together with the change that it tells of."""
    return Act(new_id(), person.id, person.name, action, words.shorten(detail, MAX_DETAIL))


async def record(app: "App", person: Person, action: str, detail: str = "") -> None:
    """Every admin can read `detail`, so keep out of it what was said in a channel."""
    await app.store.admin.audit.add(act(person, action, detail))
