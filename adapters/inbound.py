"""What people do, in words that no platform owns.

A person's or channel's `id` is `platform:native-id`, as the operator writes it in the settings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Standing = Literal["admin", "manager", "member", "guest", "outsider", "bot"]
"""An admin runs the whole organisation's workspace; a manager runs only the space that they speak in."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    standing: Standing


@dataclass(frozen=True, slots=True)
class Place:
    """Where something was said and where its answer goes. Stored as it is, so it must stay enough to reply."""

    platform: str
    channel: str
    """The native id of the channel or DM. For a thread, of the channel that holds it."""
    thread: str = ""
    """The native id of the thread. Empty where the channel itself is the conversation."""
    space: str = ""
    """The native id of the workspace or server."""
    direct: bool = False
    shared: bool = False
    """People of another organisation can read it."""
    asker: str = ""
    """The id of the person whom we answer."""
    message: str = ""
    """The native id of the message that we answer."""
    audience: Literal["thread", "channel", "everyone"] = "channel"
    """Who can read it: the members of a private thread, those of the channel, or all whom we serve."""

    @property
    def channel_id(self) -> str:
        return f"{self.platform}:{self.channel}"

    @property
    def thread_id(self) -> str:
        return f"{self.platform}:{self.channel}:{self.thread}"


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    ref: str
    """What the adapter's `download` needs."""
    size: int = 0
    problem: str = ""
    """Why it cannot be fetched at all, for things such as a sticker or a file kept elsewhere."""


@dataclass(frozen=True, slots=True)
class Message:
    """Something a person wrote where we can read it. Our own messages never arrive."""

    id: str
    """The same for every copy of this message, and for no other."""
    place: Place
    text: str
    """Plain Markdown, without our own mention. Forwarded and quoted messages are written into it."""
    addressed: bool
    """It mentions us, replies to us, or is a DM."""
    in_thread: bool = False
    """It was written inside a thread, and so may have messages before it."""
    to_others: bool = False
    """It mentions, or replies to, someone else."""
    from_bot: bool = False
    attachments: Sequence[Attachment] = ()


@dataclass(frozen=True, slots=True)
class Command:
    """A `/crew` command, a click or a sent form. Buttons and forms carry the text of the command to run."""

    id: str
    place: Place
    text: str
    via: Literal["typed", "click", "form"] = "typed"
    values: Mapping[str, str] = field(default_factory=dict)
    """A form's fields, by name."""
    attachments: Sequence[Attachment] = ()


@dataclass(frozen=True, slots=True)
class Reaction:
    """A thumb put on, or taken off, the message of ours with this `ref`."""

    place: Place
    ref: str
    up: bool
    added: bool = True


@dataclass(frozen=True, slots=True)
class Remark:
    """An earlier message of a thread, by anyone but us."""

    id: str
    """As `Message.id`."""
    author: str
    """A display name."""
    text: str
    at: float
    attachments: Sequence[Attachment] = ()
