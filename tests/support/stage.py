"""One way to play a person on any platform, so that one suite of tests runs over all adapters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from tests.support import until


@dataclass
class Seen:
    """One of the bot's messages, as it stands now, read back from what the platform was sent."""

    ref: str
    text: str = ""
    """All that a reader could read, with the platform's escaping undone: cards, notes and page lines too."""
    rows: list = field(default_factory=list)
    """The cells of its tables' rows, as text, without the headers."""
    buttons: list = field(default_factory=list)
    """Labels."""
    files: dict = field(default_factory=dict)
    """Bytes, by name."""
    pings: bool = False
    """The platform would notify someone, or fetch a link, because of it."""


@dataclass
class Said:
    """A person's message or command, and so the thread that it is in or starts."""

    channel: str
    thread: str
    id: str


class Stage(ABC):
    """A platform's loopback server, as an async context manager.

    People: `admin` (named in `settings` where the platform has no admins of its own), `member`, `other`
    (a second member), `guest` (anyone who is not let in) and `bot`. Channels: `general`, `c0` to `c9`,
    `secret` (which only `admin` can read) and `dm`.
    """

    name: str
    env: dict
    """Tokens, for `serve` or for `adapter()`."""
    settings: dict
    """What `threadcrew.yaml` needs, to reach this server."""

    @abstractmethod
    def adapter(self):
        """A new adapter, made by the platform's own `configure`. `env` must be in the environment."""

    @abstractmethod
    def person_id(self, who): ...

    @abstractmethod
    def channel_id(self, channel): ...

    @abstractmethod
    async def say(self, text, *, who="member", channel="general", thread=None, mention=True, files=None):
        """Write a message, in the thread of an earlier Said if given. `files` are bytes by name.

        As on the real platform, one written while no bot is connected is kept in the history only.
        """

    @abstractmethod
    async def redeliver(self, said):
        """Send a message's events again."""

    @abstractmethod
    async def command(self, text, *, who="member", channel="general", files=None):
        """Type `/crew TEXT`. The Said's thread is that of the answer, once `ask` has opened one."""

    @abstractmethod
    async def click(self, seen, label, *, who="member"):
        """Press a button of a public or private message. Returns once the click is acknowledged."""

    @abstractmethod
    async def form(self, *, who="member"):
        """Wait for a form to open for this person, and give its fields' present values by name."""

    @abstractmethod
    async def submit(self, values, *, who="member"):
        """Send the open form, with these fields changed."""

    @abstractmethod
    async def react(self, seen, *, up=True, who="member"): ...

    @abstractmethod
    def thread(self, said):
        """The bot's public messages in that thread, oldest first, as Seen."""

    @abstractmethod
    def private(self, who="member"):
        """What the bot has shown to this person alone, oldest first, as Seen."""

    @abstractmethod
    async def drop_connection(self):
        """Break the socket, so that events are lost until the bot connects again."""

    @abstractmethod
    def fail_next(self, status, *, after_effect=False):
        """Answer the next call that posts or edits with 429 or 500; with `after_effect`, carry it out first."""

    async def shown(self, said, text, seconds=30):
        """Wait for a public message that holds `text`."""
        return await until(
            lambda: next((seen for seen in self.thread(said) if text in seen.text), None), seconds
        )

    async def told(self, text, who="member", seconds=30):
        """Wait for a private message that holds `text`; the latest, if there are several."""
        return await until(
            lambda: next((s for s in reversed(self.private(who)) if text in s.text), None), seconds
        )
