"""A resource that does a specialist's work in place of our loop, as a coding agent does."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from harnesses.models import Model
from harnesses.run import Run
from harnesses.team import Specialist
from harnesses.tools.base import Context, Resource, Tool


@dataclass(slots=True)
class Job:
    """One task for a Worker. Its entries in the log go under `context.path`."""

    run: Run
    """`ask` pays for and logs a model call; `record` and `recall` log tool calls; `corrections` steers."""
    specialist: Specialist
    model: Model
    task: str
    briefing: list[str]
    """What the specialist's other resources say up front."""
    tools: Mapping[str, Tool]
    """The specialist's `tools` and playbooks, to be called through `gates.call_tool`."""
    context: Context
    lone: bool
    """The answer goes to the thread as it is, so it must heed Prime's instructions."""


class Worker(Resource):
    """What a specialist's `agent` names."""

    @classmethod
    async def tools(cls, held: Mapping[str, Self], context: Context) -> Sequence[Tool]:
        return ()

    def label(self, model: Model) -> str:
        """What the card shows in place of the model's name."""
        return model.name

    @abstractmethod
    async def work(self, job: Job) -> str:
        """The answer. Raises HarnessError or Waiting. Cancelling it must end its work.

        A resumed run calls this again unless the answer was logged.
        """
