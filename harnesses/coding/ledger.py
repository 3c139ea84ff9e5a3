"""A coding agent's part of the run's log: its model calls, our tools that it calls, and its own tools."""

import asyncio
import itertools
import json
from dataclasses import replace

from harnesses import events
from harnesses.events import Json, Output, ToolStatus
from harnesses.gates import UNKNOWN_OUTCOME, call_tool
from harnesses.models import Request
from harnesses.prompts import clip
from harnesses.run import Waiting
from harnesses.tools.base import Tool
from harnesses.worker import Job

PATIENCE = 600
"""Seconds for which a live agent waits for a decision."""
POLL_SECONDS = 0.5
SHOWN = 2000
ROOM = 32_000


class Ledger:
    """Each entry gets a step of its own, past those of any earlier attempt, so nothing is ever replayed."""

    def __init__(self, job: Job) -> None:
        self._job, self._run, self._path = job, job.run, job.context.path
        kinds = (events.Tool, events.Reply, events.Correction)
        self._before = [e for e in job.run.report.log if isinstance(e, kinds) and e.path == self._path]
        self._steps = itertools.count(max((entry.step for entry in self._before), default=-1) + 1)

    def step(self) -> int:
        return next(self._steps)

    async def ask(self, request: Request) -> events.Reply:
        return await self._run.ask(self._job.model, self._path, self.step(), request)

    async def corrections(self) -> list[str]:
        return await self._run.corrections(self._path, self.step())

    async def call(self, tools: dict[str, Tool], name: str, arguments: object) -> events.Tool:
        """Through the gates, waiting here for any decision: a live agent cannot be put to sleep."""
        call, step = {"function": {"name": name, "arguments": json.dumps(arguments)}}, self.step()
        context = replace(self._job.context, patience=PATIENCE, room=ROOM)
        for _ in range(round(PATIENCE / POLL_SECONDS) + 2):
            try:
                return await call_tool(self._run, tools, call, step, 0, context)
            except Waiting:
                await asyncio.sleep(POLL_SECONDS)
        return self.show(step, name, "denied", {}, Output("Nobody decided in time, so it did not run."))

    def show(
        self, step: int, name: str, status: ToolStatus, arguments: Json, output: Output | None = None
    ) -> events.Tool:
        """Put something that the agent did by itself on the card."""
        texts = {
            key: value if isinstance(value, str) else json.dumps(value) for key, value in arguments.items()
        }
        brief = {key[:80]: clip(text, SHOWN) for key, text in itertools.islice(texts.items(), 10)}
        self._run.record(entry := events.Tool(self._path, step, 0, name, status, brief, output))
        return entry

    def already_done(self) -> str:
        """For an agent that starts again after a crash: the approved calls that it must not ask for twice."""
        lines = []
        for asked in (e for e in self._before if isinstance(e, events.Tool) and e.status == "waiting"):
            if self._run.recall("tool", self._path, asked.step, 0, "running"):
                end = self._run.recall("tool", self._path, asked.step, 0, "end")
                if not end:
                    self._run.notes.append(UNKNOWN_OUTCOME.format(name=asked.name))
                outcome = end.status if isinstance(end, events.Tool) else "outcome unknown"
                lines.append(f"- {asked.name} {clip(json.dumps(asked.arguments), SHOWN)}: {outcome}")
        heading = "An earlier try at this task was cut off after these calls. Do not repeat them:"
        return "\n".join([heading, *lines]) if lines else ""
