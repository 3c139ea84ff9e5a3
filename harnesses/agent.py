"""A specialist's loop: ask the model, run the tools that it calls, and repeat until it answers."""

from collections import defaultdict

from harnesses import events, prompts
from harnesses.errors import HarnessError, LimitReached, ModelError
from harnesses.events import Briefing, Correction, Json, Output
from harnesses.gates import call_tool
from harnesses.models import Model, Request
from harnesses.run import Run, calls_of
from harnesses.team import Specialist
from harnesses.together import together
from harnesses.tools.base import Context, Resource, Tool


class Agent:
    """One specialist at work on one task. With `lone`, its answer is the thread's."""

    def __init__(self, run: Run, path: str, specialist: Specialist, *, lone: bool) -> None:
        self._run, self._path, self._specialist, self._lone = run, path, specialist, lone
        self._corrections = 0

    async def work(self, task: str) -> events.Specialist:
        """The agent's ending. A failure is an ending too; only Waiting and cancellation are raised."""
        run = self._run
        if isinstance(ended := run.recall("specialist", self._path, "end"), events.Specialist):
            return ended
        try:
            model = run.models.get(self._specialist.model or run.team.prime.model)
            run.record(events.Specialist(self._path, "running", task, model.name))
            ended = events.Specialist(self._path, "done", answer=await self._loop(model, task))
        except HarnessError as error:
            ended = events.Specialist(self._path, "failed", error=str(error), code=error.code)
        run.record(ended)
        return ended

    async def _loop(self, model: Model, task: str) -> str:
        run, context = self._run, self._run.context(self._path, model)
        tools, briefing = await self._equip(task, context)
        specs = [tool.spec for tool in tools.values()]
        messages = [
            prompts.specialist_system(self._specialist, run.team.prime.instructions if self._lone else ""),
            *prompts.history(run.history),
            {"role": "user", "content": prompts.join(*briefing, task)},
        ]
        for step in range(run.limits.steps):
            messages += await self._read_corrections(step)
            reply = await run.ask(model, self._path, step, Request(messages, specs), aloud=self._lone)
            if not (calls := calls_of(reply.message)):
                if not (answer := str(reply.message["content"]).strip()):
                    raise ModelError("The model gave an empty answer.", code="empty_answer")
                return answer
            ended = await together(
                [call_tool(run, tools, call, step, i, context) for i, call in enumerate(calls)]
            )
            messages.append(reply.message)
            for call, end in zip(calls, ended, strict=True):
                messages.append(prompts.tool_result(call, end.output.text if end.output else ""))
        raise LimitReached(f"It had no answer after {run.limits.steps} steps.")

    async def _equip(self, task: str, context: Context) -> tuple[dict[str, Tool], list[str]]:
        """The agent's tools, and what its resources say up front."""
        run = self._run
        held: dict[type[Resource], dict[str, Resource]] = defaultdict(dict)
        names = [name for name in self._specialist.tools if name not in run.turn.closed]
        for name in names:
            held[type(run.resources[name])][name] = run.resources[name]
        run.used.update(held)
        tools = {tool.name: tool for kind, some in held.items() for tool in await kind.tools(some, context)}
        if not isinstance(briefing := run.recall("briefing", self._path), Briefing):
            outputs = [out for kind, some in held.items() if (out := await kind.brief(some, task, context))]
            outputs += [Output(run.turn.hints[name]) for name in names if name in run.turn.hints]
            for name in run.turn.closed.intersection(self._specialist.tools):
                closed = f"{name} is not open to this person in this channel."
                outputs.append(Output(closed, notes=[closed]))
            briefing = Briefing(self._path, outputs)
            if outputs:
                run.record(briefing)
        return tools, [output.text for output in briefing.outputs]

    async def _read_corrections(self, step: int) -> list[Json]:
        run = self._run
        entry = run.recall("correction", self._path, step)
        if not entry and not run.recall("reply", self._path, step):
            texts = await run.turn.supervisor.corrections()
            if len(texts) > self._corrections:
                run.record(entry := Correction(self._path, step, list(texts)))
        if not isinstance(entry, Correction):
            return []
        new, self._corrections = entry.texts[self._corrections :], len(entry.texts)
        return [{"role": "user", "content": f"The person adds: {text}"} for text in new]
