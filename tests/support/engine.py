"""A harness with tools made in code, for tests that need no bot."""

from harnesses import Harness, Team, Turn, tool
from harnesses.conversation import MemoryConversation
from harnesses.events import dump_entry, load_entry
from harnesses.models import Models, Provider
from harnesses.tools.base import Resource, Tool, Toolbox

TWO = {"analyst": {"summary": "Figures."}, "writer": {"summary": "Words."}}


def box(*functions):
    return Toolbox(*(one if isinstance(one, Tool) else tool(one) for one in functions))


async def take(specialists, turn="Go", *, resources=None, limits=None, profiles=(), window=None, **team):
    """One turn. A resource may be given as a function or a Tool."""
    team = Team.model_validate({"name": "desk", "specialists": specialists, **team})
    models = Models(providers={"openai": Provider(window=window)} if window else None)
    made = {name: it if isinstance(it, Resource) else box(it) for name, it in (resources or {}).items()}
    harness = Harness(team, models, made, limits, profiles={profile.name: profile for profile in profiles})
    try:
        return await harness.take(Turn(turn) if isinstance(turn, str) else turn)
    finally:
        await models.close()


def last(body):
    return body["messages"][-1]["content"]


def shown(events):
    """The text that a reader of the stream is left with."""
    text = ""
    for event in events:
        if event.kind == "partial":
            text = "" if event.reset else text + event.text
    return text


class Crash(BaseException):
    pass


class Crashing(MemoryConversation):
    """Keeps only what was committed, as bytes, and dies at its `dies_at`th commit."""

    def __init__(self, dies_at):
        super().__init__()
        self.dies_at, self._kept, self._queued = dies_at, [], []

    async def log(self, run):
        self._queued = []
        return [load_entry(data) for data in self._kept]

    def append(self, run, entry):
        self._queued.append(dump_entry(entry))

    async def commit(self):
        self._kept += self._queued
        self._queued = []
        self.dies_at -= 1
        if self.dies_at == 0:
            raise Crash
