"""What the library gives back for a run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import orjson

from harnesses import rows
from harnesses.conversation import Conversation, MemoryConversation, read_rows
from harnesses.errors import ConfigError, ToolError
from harnesses.events import File, load_entry
from harnesses.report import Report


@dataclass(slots=True)
class Outcome:
    """Whether a run worked, in the judgement of whoever asked."""

    worked: bool
    comment: str = ""


@dataclass(slots=True, repr=False)
class Result(Report):
    """A Report that can reach its rows and files, and be saved. `log` is its trace."""

    outcome: Outcome | None = None
    conversation: Conversation = field(default_factory=MemoryConversation)
    kind: Literal["final"] = "final"

    def __repr__(self) -> str:
        return f"Result(status={self.status!r}, text={self.text!r}, error={self.error!r})"

    def mark(self, worked: bool, comment: str = "") -> None:
        self.outcome = Outcome(worked, comment)

    async def rows(self, table: rows.Result, start: int = 0, count: int | None = None) -> list[rows.Row]:
        """Rows of one of `results`: all of them, or `count` from index `start`."""
        if await self.conversation.result(table.id) is None:
            raise ToolError("These rows are not at hand: a saved trace holds none.")
        return await read_rows(self.conversation, table.id, start, table.total if count is None else count)

    async def read(self, artifact: File) -> bytes:
        return await self.conversation.read_file(artifact.id)

    def save(self, path: str | Path) -> None:
        """Write the trace as JSON lines: one about the run, then one for each entry of its log."""
        lines: list[Any] = [{"run": self.run, "team": self.team, "outcome": self.outcome}, *self.log]
        Path(path).write_bytes(b"".join(orjson.dumps(line) + b"\n" for line in lines))

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Read a saved trace. Rows and the bytes of files are not in it."""
        try:
            first, *lines = Path(path).read_bytes().splitlines()
            about = orjson.loads(first)
            result = cls.fold(about["run"], about["team"], map(load_entry, lines))
            result.outcome = about["outcome"] and Outcome(**about["outcome"])
        except (ValueError, KeyError, TypeError) as error:
            raise ConfigError(f"{path} is not a whole saved trace.") from error
        return result
