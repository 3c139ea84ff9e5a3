import itertools
from dataclasses import dataclass, replace

import pytest

from harnesses.conversation import MemoryConversation, describe_file, read_rows
from harnesses.models import Models
from harnesses.report import Report
from harnesses.rows import unpack
from harnesses.tools.base import Context, Host
from harnesses.tools.sql import Scratch, SqlSource, worker
from harnesses.tools.sql.jobs import Load, Query
from harnesses.tools.sql.schema import Schema


@dataclass
class Read:
    """Files as the loader read them, in this process."""

    schema: Schema
    path: str

    def run(self, sql):
        return worker.query(Query(sql, (("files", self.path),), 60, self.path + ".work"))

    def sql(self, sql):
        return unpack(self.run(sql).chunks)

    @property
    def rows(self):
        assert self.schema.tables, self.schema.problems
        return self.sql(f"FROM {self.schema.tables[0].spelling}")

    @property
    def columns(self):
        return self.run(f"FROM {self.schema.tables[0].spelling}").columns

    @property
    def notes(self):
        return " ".join(self.schema.problems + [note for table in self.schema.tables for note in table.notes])


@pytest.fixture
def read(tmp_path):
    """Load text, bytes or paths."""
    count = itertools.count()

    def load(*given, name="t.csv", **options):
        folder = tmp_path / f"load{next(count)}"
        folder.mkdir()
        if isinstance(given[0], str | bytes):
            (folder / name).write_bytes(given[0].encode() if isinstance(given[0], str) else given[0])
            given = [folder / name]
        target = folder / "cache" / "made.duckdb"
        worker.load(Load([(path.name, str(path)) for path in given], str(target), **options))
        return Read(Schema.load(target.with_suffix(".json").read_bytes()), str(target))

    return load


class Analyst:
    """An agent's hold on some sources, without a model."""

    def __init__(self, held, conversation=None):
        self.held, self.conversation = held, conversation or MemoryConversation()
        self.context = Context(
            self.conversation, Report(self.conversation.key("thread"), "desk"), "a", "", [], 4000
        )
        self.context.audience = "channel"
        self._steps = itertools.count()

    def in_new_thread(self, *, same_channel):
        other = Analyst(self.held)
        if same_channel:
            own, key = other.conversation.key, self.conversation.key
            other.conversation._states = self.conversation._states
            other.conversation.key = lambda scope: own(scope) if scope == "thread" else key(scope)
        return other

    async def upload(self, name, data):
        await self.conversation.keep_file(file := describe_file(name, "text/csv", data, "upload"), data)
        self.context.files.append(file)

    async def brief(self, task=""):
        return await SqlSource.brief(self.held, task, self.context)

    async def call(self, sql, step=None, **arguments):
        (tool,) = await SqlSource.tools(self.held, self.context)
        context = replace(self.context, call=(next(self._steps) if step is None else step, 0))
        return await tool.run(tool.parse({"sql": sql, **arguments}), context)

    async def rows(self, sql, **arguments):
        result = (await self.call(sql, **arguments)).result
        return await read_rows(self.conversation, result.id, 0, result.total)


@pytest.fixture
async def analyst(tmp_path):
    """Make an Analyst from entries of `resources:`; with none, it holds `scratch`."""
    host, made = Host(tmp_path, tmp_path / "cache", Models("gpt-5-mini"), print), []

    def make(**entries):
        held = {name: SqlSource.from_config(name, entry, host) for name, entry in entries.items()}
        held = held or {"scratch": Scratch.from_config("scratch", {}, host)}
        made.extend(held.values())
        return Analyst(held)

    yield make
    for source in made:
        await source.close()
