"""A question as it is stored with its run, whichever way it came in."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from adapters.inbound import Attachment, Person, Place
from harnesses.conversation import Exchange
from harnesses.events import File


@dataclass(slots=True)
class Ask:
    place: Place
    person: Person
    attachments: list[Attachment] = field(default_factory=list)
    """Fetched through the place's adapter when the turn starts."""
    uploads: list[File] = field(default_factory=list)
    """Files that are already stored."""
    read_thread: bool = False
    """Others may have said something here that we have not seen."""
    watched: bool = True
    chat: bool = True
    """A person reads it in a thread; False for a program."""
    steers: bool = False
    """If a turn of theirs is running here, this is a correction to it."""
    private: bool = False
    """Show the answer to the asker alone."""
    notes: list[str] = field(default_factory=list)
    """To show beside the answer."""
    earlier: list[Exchange] = field(default_factory=list)
    """The conversation so far, from a client that keeps it itself."""
    schema: dict[str, Any] | None = None
    """A JSON Schema that the answer must fit."""
    revision: int = 0
    """Of the admins' settings when it was asked: a worker that knows less catches up first."""
    values: dict[str, str] = field(default_factory=dict)
    """For a queued command: its form's fields."""

    @classmethod
    def load(cls, stored: Any) -> "Ask":
        return _adapter().validate_python(stored)


@cache
def _adapter() -> TypeAdapter[Ask]:
    return TypeAdapter(Ask)
