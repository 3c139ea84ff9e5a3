"""What a run keeps and reads: the thread's history, the run's log, stored results, files and state."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, Protocol

from harnesses.errors import ToolError
from harnesses.events import Correction, Entry, File, Final, Started
from harnesses.ids import new_id
from harnesses.report import Report
from harnesses.rows import Result, Row, chunk_span, slice_rows

Scope = Literal["thread", "channel", "person", "team"]
Audience = Literal["thread", "channel", "everyone"]
Role = Literal["upload", "artifact", "working"]
NESTED = "+"
"""Marks the id of a run that a tool call of another run started."""


@dataclass(slots=True)
class Exchange:
    """An earlier message of the thread. `answer` is empty for one that was not ours to answer."""

    question: str
    answer: str = ""
    author: str = ""
    sourced: bool = False
    """The answer rested on documents or data."""


@dataclass(slots=True)
class State:
    """Bytes that outlive a run. Version 0, with no data, means that nothing was saved yet."""

    version: int = 0
    data: bytes = b""


class Conversation(Protocol):
    """One thread. `append` and `keep_result` only queue; `commit` makes all that is queued durable."""

    def key(self, scope: Scope) -> str:
        """An opaque name for this thread, or its channel, person or team. Fit for keying a cache."""

    async def history(self, limit: int) -> list[Exchange]:
        """Up to `limit` of the latest exchanges before this run, oldest first."""

    async def log(self, run: str) -> list[Entry]:
        """What an earlier attempt at this run wrote."""

    def append(self, run: str, entry: Entry) -> None: ...

    async def commit(self) -> None: ...

    def keep_result(self, result: Result, chunks: list[bytes]) -> None:
        """Store a result whole. `chunks` are as `rows.pack` makes them."""

    async def last_result(self) -> Result | None: ...

    async def result(self, id: str) -> Result | None:
        """A result of this thread, never of another."""

    async def chunks(self, id: str, span: range) -> list[bytes]: ...

    async def files(self) -> list[File]:
        """The files that people uploaded to this thread, oldest first."""

    async def keep_file(self, file: File, data: bytes) -> None:
        """Store a file at once. Raises ToolError when the thread has no room for it."""

    async def read_file(self, id: str) -> bytes:
        """The bytes of a file of this thread. Raises ToolError for any other id."""

    async def state_version(self, scope: Scope, name: str) -> int: ...

    async def load_state(self, scope: Scope, name: str) -> State: ...

    async def save_state(self, scope: Scope, name: str, data: bytes, replaces: int) -> bool:
        """Store version `replaces + 1` at once. False, with nothing changed, if another writer was first."""


def describe_file(name: str, type: str, data: bytes, role: Role = "artifact", alt: str = "") -> File:
    return File(new_id(), name, type, len(data), hashlib.sha256(data).hexdigest(), role, alt)


async def read_rows(conversation: Conversation, result: str, start: int, count: int) -> list[Row]:
    return slice_rows(await conversation.chunks(result, chunk_span(start, count)), start, count)


class MemoryConversation:
    """A thread that lives as long as this object."""

    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []
        self._id = new_id()
        self._logs: dict[str, list[Entry]] = defaultdict(list)
        self._results: dict[str, tuple[Result, list[bytes]]] = {}
        self._files: dict[str, tuple[File, bytes]] = {}
        self._states: dict[tuple[Scope, str], State] = {}

    def key(self, scope: Scope) -> str:
        return f"{scope}:{self._id}"

    async def history(self, limit: int) -> list[Exchange]:
        return self.exchanges[-limit:]

    async def log(self, run: str) -> list[Entry]:
        return list(self._logs.get(run, ()))

    def append(self, run: str, entry: Entry) -> None:
        log = self._logs[run]
        log.append(entry)
        if isinstance(entry, Final) and entry.text and isinstance(log[0], Started) and NESTED not in run:
            added = max((e.texts for e in log if isinstance(e, Correction)), key=len, default=[])
            question, sourced = "\n".join([log[0].question, *added]), bool(Report.fold(run, "", log).sources)
            self.exchanges.append(Exchange(question, entry.text, sourced=sourced))

    async def commit(self) -> None:
        """Memory has nothing to flush."""

    def keep_result(self, result: Result, chunks: list[bytes]) -> None:
        self._results[result.id] = (result, chunks)

    async def last_result(self) -> Result | None:
        return next((result for result, _ in reversed(self._results.values())), None)

    async def result(self, id: str) -> Result | None:
        return self._results[id][0] if id in self._results else None

    async def chunks(self, id: str, span: range) -> list[bytes]:
        return self._results[id][1][span.start : span.stop]

    async def files(self) -> list[File]:
        return [file for file, _ in self._files.values() if file.role == "upload"]

    async def keep_file(self, file: File, data: bytes) -> None:
        self._files[file.id] = (file, data)

    async def read_file(self, id: str) -> bytes:
        if id not in self._files:
            raise ToolError("This thread has no such file.")
        return self._files[id][1]

    async def state_version(self, scope: Scope, name: str) -> int:
        return (await self.load_state(scope, name)).version

    async def load_state(self, scope: Scope, name: str) -> State:
        return self._states.get((scope, name), State())

    async def save_state(self, scope: Scope, name: str, data: bytes, replaces: int) -> bool:
        if await self.state_version(scope, name) != replaces:
            return False
        self._states[scope, name] = State(replaces + 1, data)
        return True
