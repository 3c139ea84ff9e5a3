"""The state of one run, and the one way that it logs an entry or pays for a model call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from harnesses.conversation import Audience, Conversation, Exchange, MemoryConversation
from harnesses.errors import LimitReached
from harnesses.events import Entry, File, Json, Key, Partial, Reply
from harnesses.ids import new_id
from harnesses.models import Model, Models, Request
from harnesses.report import Report
from harnesses.supervisor import LocalSupervisor, Supervisor
from harnesses.team import Team
from harnesses.tools.base import Context, Resource


@dataclass(frozen=True, slots=True)
class Limits:
    steps: int = 12
    """Model calls for one agent."""
    seconds: float = 900
    tokens: int = 200_000


@dataclass(slots=True)
class Turn:
    """One question, and the setting that it is asked in. Give an earlier turn's `id` to resume it."""

    question: str
    id: str = field(default_factory=new_id)
    author: str = ""
    images: Sequence[tuple[str, bytes]] = ()
    """Names and bytes, unchecked."""
    conversation: Conversation = field(default_factory=MemoryConversation)
    supervisor: Supervisor = field(default_factory=LocalSupervisor)
    closed: frozenset[str] = frozenset()
    """Resources that this asker may not reach here, whatever the team says."""
    notes: Sequence[str] = ()
    """Things to tell the reader beside the answer, such as an attachment that could not be read."""
    hints: Mapping[str, str] = field(default_factory=dict)
    """By resource: text for the agents that hold it, such as a verified query for a similar question."""
    schema: Json | type[BaseModel] | None = None
    """A JSON Schema or pydantic model that the answer must fit. The parsed answer is `Report.value`."""
    audience: Audience = "thread"
    """How far what is said here may be known. Memory that this turn writes reaches no further."""
    watched: bool = False
    """Someone reads the answer as it is written, so stream it."""
    on_event: Callable[[Entry | Partial], None] | None = None
    """Called with each new entry of the log and each piece of the answer. Must not block."""


class Waiting(Exception):
    """An agent cannot go on until a person decides."""


class Run:
    def __init__(
        self, turn: Turn, team: Team, models: Models, resources: Mapping[str, Resource], limits: Limits
    ) -> None:
        self.turn, self.team, self.models, self.resources, self.limits = turn, team, models, resources, limits
        self.report = Report(turn.id, team.name)
        self.history: list[Exchange] = []
        self.files: list[File] = []
        self.notes = list(turn.notes)
        self.used: set[type[Resource]] = set()
        self._done: dict[Key, Entry] = {}

    def replay(self, log: Sequence[Entry]) -> None:
        for entry in log:
            self._done[entry.key] = entry
            self.report.apply(entry)

    def recall(self, *key: str | float) -> Entry | None:
        return self._done.get(key)

    def store(self, entry: Entry) -> bool:
        """Add to the log, unless an earlier attempt already did."""
        if entry.key in self._done:
            return False
        self.replay([entry])
        self.turn.conversation.append(self.turn.id, entry)
        return True

    def record(self, entry: Entry) -> None:
        if self.store(entry):
            self.emit(entry)

    def emit(self, event: Entry | Partial) -> None:
        if self.turn.on_event:
            self.turn.on_event(event)

    def context(self, path: str, model: Model) -> Context:
        room = min(8000, model.window // 2)
        return Context(self.turn.conversation, self.report, path, self.turn.question, self.files, room)

    async def ask(
        self, model: Model, path: str, step: int, request: Request, *, aloud: bool = False
    ) -> Reply:
        """The model's next message: from the log if it is there, else paid for, fetched and logged.

        With `aloud`, its text streams to the reader, and is withdrawn if it turns out to be no answer.
        """
        if isinstance(logged := self.recall("reply", path, step), Reply):
            return logged
        estimate = request.estimate()
        if self.report.usage.tokens + estimate > self.limits.tokens:
            raise LimitReached(f"This run reached its limit of {self.limits.tokens:,} tokens.")
        voice = _Voice(self, sure=not request.tools or request.options.get("tool_choice") == "none")
        if aloud and self.turn.watched:
            request.on_text, request.on_reset = voice.say, voice.withdraw
        await self.turn.conversation.commit()
        supervisor, paid_as, used = self.turn.supervisor, f"{model.provider}/{model.name}", None
        await supervisor.reserve(paid_as, estimate)
        try:
            done = await model.complete(request)
            used = done.usage
        finally:
            supervisor.settle(paid_as, estimate, used)
            if used is None or calls_of(done.message):
                voice.withdraw()
        self.record(
            reply := Reply(path, step, done.message, done.usage, done.provider, done.model, done.finish)
        )
        return reply


class _Voice:
    def __init__(self, run: Run, *, sure: bool) -> None:
        self._emit, self._sure, self._spoke = run.emit, sure, False

    def say(self, text: str) -> None:
        self._spoke = True
        self._emit(Partial(text, False, self._sure))

    def withdraw(self) -> None:
        if self._spoke:
            self._spoke = False
            self._emit(Partial("", reset=True))


def calls_of(message: Json) -> list[Json]:
    return message.get("tool_calls") or []
