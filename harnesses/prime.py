"""Prime's part of a turn: route the question, wait for the specialists, and hand their results over."""

import asyncio
from graphlib import CycleError, TopologicalSorter

from harnesses import events, images, prompts
from harnesses.agent import Agent
from harnesses.errors import HarnessError, ModelError, ToolError
from harnesses.events import Final, Handoff, Json, Route, Task
from harnesses.gates import read_arguments
from harnesses.models import Request
from harnesses.run import Run, Waiting, calls_of
from harnesses.together import together

EARLIER_RESULT = 6000


class Prime:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._model = run.models.get(run.team.prime.model)
        self._tools = prompts.routing_tools(run.team)
        self._messages: list[Json] = []
        self._calls: list[Json] = []
        self._step = 0

    async def answer(self) -> Final:
        run = self._run
        pictures = await self._read_images()
        text = prompts.join(prompts.file_list(run.files), run.turn.question)
        content = [{"type": "text", "text": text}, *pictures] if pictures else text
        self._messages = [prompts.prime_system(run.team), *prompts.history(run.history)]
        self._messages.append({"role": "user", "content": content})
        tasks = (None if pictures else self._obvious_route()) or await self._route()
        if isinstance(tasks, str):
            return Final("succeeded", tasks)
        run.record(Route(tasks))
        lone = len(tasks) == 1 and not pictures and run.team.prime.handoff == "auto"
        ends = await self._delegate(tasks, lone)
        failed = [end for end in ends if end.status == "failed"]
        if lone and not failed:
            return Final("succeeded", ends[0].answer)
        text = await self._hand_off(ends)
        if not failed:
            return Final("succeeded", text)
        return Final("completed_with_errors", text, f"{failed[0].path}: {failed[0].error}", failed[0].code)

    async def _read_images(self) -> list[Json]:
        parts: list[Json] = []
        for position, (name, data) in enumerate(self._run.turn.images):
            try:
                if position >= images.MAX_IMAGES:
                    raise HarnessError(f"{name} was not read: a message may have 4 images at most.")
                url = await asyncio.to_thread(images.to_data_url, name, data)
                parts.append({"type": "image_url", "image_url": {"url": url}})
            except HarnessError as error:
                self._run.notes.append(str(error))
        return parts

    def _obvious_route(self) -> list[Task] | None:
        """A team of one, or a message that starts with `name:`, needs no model to route it."""
        specialists, question = self._run.team.specialists, self._run.turn.question
        head, _, rest = question.partition(":")
        for name in specialists:
            if name.casefold() == head.strip().casefold() and rest.strip():
                return [Task(name, rest.strip())]
        return [Task(next(iter(specialists)), question)] if len(specialists) == 1 else None

    async def _ask(self, **options: str) -> Json:
        request = Request(self._messages, self._tools, options)
        reply = await self._run.ask(self._model, "", self._step, request, aloud=True)
        self._step += 1
        return reply.message

    async def _route(self) -> list[Task] | str:
        """Tasks, or Prime's own answer. A plan that cannot be run is sent back once."""
        for _ in range(2):
            message = await self._ask()
            if not (calls := calls_of(message)):
                if text := str(message["content"]).strip():
                    return text
                raise ModelError("The model gave an empty answer.", code="empty_answer")
            self._messages.append(message)
            try:
                tasks = self._plan(calls)
            except ToolError as error:
                problem = str(error)
                self._messages += [prompts.tool_result(call, f"Nothing ran. {problem}") for call in calls]
            else:
                self._calls = calls
                return tasks
        raise ModelError(f"Prime could not route this question. {problem}", code="bad_route")

    def _plan(self, calls: list[Json]) -> list[Task]:
        known = self._run.team.specialists
        tasks: dict[str, Task] = {}
        for call in calls:
            name, arguments = call["function"]["name"], read_arguments(call)
            text, after = arguments.get("task"), arguments.get("after") or []
            if name not in known:
                raise ToolError(f"There is no specialist {name}. There are: {', '.join(known)}.")
            if not isinstance(text, str) or not text.strip() or not isinstance(after, list):
                raise ToolError(f"{name} needs a `task` as text, and `after` as a list of names.")
            task = tasks.setdefault(name, Task(name, ""))
            task.task, task.after = prompts.join(task.task, text), [*task.after, *map(str, after)]
        if missing := {name for task in tasks.values() for name in task.after} - tasks.keys():
            raise ToolError(f"`after` names {', '.join(sorted(missing))}, which got no task.")
        try:
            TopologicalSorter({name: task.after for name, task in tasks.items()}).prepare()
        except CycleError as error:
            raise ToolError(f"These wait for each other: {', '.join(error.args[1])}.") from error
        return list(tasks.values())

    async def _delegate(self, tasks: list[Task], lone: bool) -> list[events.Specialist]:
        run = self._run
        over = {task.name: asyncio.Event() for task in tasks}

        async def work(task: Task) -> events.Specialist:
            try:
                text = task.task
                for name in task.after:
                    await over[name].wait()
                    if not isinstance(end := run.recall("specialist", name, "end"), events.Specialist):
                        raise Waiting
                    text = prompts.join(text, f"Result from {name}:\n{_outcome(end, EARLIER_RESULT)}")
                return await Agent(run, task.name, run.team.specialists[task.name], lone=lone).work(text)
            finally:
                over[task.name].set()

        return await together([work(task) for task in tasks])

    async def _hand_off(self, ends: list[events.Specialist]) -> str:
        run = self._run
        results = {end.path: _outcome(end, run.team.prime.handoff_limit) for end in ends}
        if self._calls:
            self._messages += [prompts.tool_result(c, results[c["function"]["name"]]) for c in self._calls]
        else:
            told = prompts.join(*(f"Result from {name}:\n{text}" for name, text in results.items()))
            self._messages.append({"role": "user", "content": told})
        run.record(Handoff(self._model.provider, self._model.name))
        message = await self._ask(tool_choice="none")
        if text := str(message["content"]).strip():
            return text
        raise ModelError("The model gave an empty answer.", code="empty_answer")


def _outcome(end: events.Specialist, limit: int) -> str:
    if end.status == "failed":
        return f"{end.path} failed, so there is no result. Make none up. The error: {end.error}"
    return prompts.clip(end.answer, limit)
