"""Prime's part of a turn: route the question, wait for the specialists, and hand their results over."""

import asyncio
import re

from harnesses import bluffs, events, images, prompts, routing, structured, uploads
from harnesses.agent import Agent
from harnesses.dialogue import Dialogue, cut_short, text_of
from harnesses.errors import ModelError, ToolError
from harnesses.events import Cut, Final, Handoff, Json, Partial, Reply, Route, Task
from harnesses.run import Run, Waiting, calls_of
from harnesses.together import together

EARLIER_RESULT = 6000
UNSEEN = "images left out"
_SOURCES = re.compile(
    r"^[*_]{0,2}(?:sources?|citations?|references?)[*_]{0,2}:.*(?:\n+ *(?:[-*•]|\[?\d+[.)\]]) .*)*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_SOURCES_LENGTH = 2000


class Prime:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._model = run.models.get(run.team.prime.model)
        self._tools = prompts.routing_tools({name: s.purpose for name, s in run.specialists.items()})
        self._calls: list[Json] = []
        system = prompts.join(prompts.PRIME, run.team.prime.instructions, prompts.answer_as(run.schema))
        self._dialogue = Dialogue(run, "", self._model, system)

    async def answer(self) -> Final:
        final = await self._answer()
        return (
            await structured.conform(self._run, self._model, final) if self._run.schema is not None else final
        )

    async def _answer(self) -> Final:
        run = self._run
        pictures = await self._read_images()
        self._open(pictures, await uploads.assign(run))
        obvious = routing.obvious_route(run.turn.question, run.team.specialists, run.specialists)
        try:
            tasks = (None if pictures else obvious) or await self._route()
        except ModelError as error:
            if not pictures or error.code != "no_vision":
                raise
            run.record(Cut("", UNSEEN))
            return await Prime(run)._answer()
        if isinstance(tasks, Reply):
            return _ending(text_of(tasks), [], cut_short(tasks))
        run.record(Route(tasks))
        lone = len(tasks) == 1 and not pictures and run.team.prime.handoff == "auto"
        ends = await self._delegate(tasks, lone)
        if lone and ends[0].status == "done":
            return _ending(ends[0].answer, ends)
        return await self._hand_off(ends)

    async def _read_images(self) -> list[Json]:
        run = self._run
        if not run.turn.images:
            return []
        if not self._model.vision or run.recall("cut", "", UNSEEN):
            names = ", ".join(name for name, _ in run.turn.images)
            run.notes.append(f"{names} could not be read: {self._model.name} cannot see images.")
            return []
        parts, problems = await asyncio.to_thread(images.to_parts, run.turn.images)
        run.notes += problems
        return parts

    def _open(self, pictures: list[Json], files: str) -> None:
        run = self._run
        about_images = prompts.IMAGES if pictures else prompts.UNSEEN if run.turn.images else ""
        material = prompts.join(run.memories.briefing() if run.memories else "", files)
        message = self._dialogue.tell(
            prompts.join(about_images, run.turn.question), material, "notes and files"
        )
        if pictures:
            message["content"] = [{"type": "text", "text": message["content"]}, *pictures]

    async def _route(self) -> list[Task] | Reply:
        """Tasks, or Prime's own answer. A plan that cannot be run, a promise or a guess is sent back once."""
        dialogue = self._dialogue
        reply = await dialogue.ask(self._tools, aloud=True)
        if calls := calls_of(reply.message):
            try:
                return self._plan(calls)
            except ToolError as error:
                for call in calls:
                    dialogue.add_result(call, f"Nothing ran. {error}", "routing errors")
            reply = await dialogue.ask(self._tools, aloud=True)
        elif bluff := self._bluff(reply):
            reply = await dialogue.insist(self._tools, bluff) or reply
        else:
            return reply
        return self._make_do(reply)

    def _make_do(self, reply: Reply) -> list[Task] | Reply:
        """What comes of a reply that cannot be sent back again."""
        if calls := calls_of(reply.message):
            try:
                return self._plan(calls)
            except ToolError as error:
                problem = str(error)
        elif (bluff := self._bluff(reply)) == prompts.NO_CALL:
            self._run.withdraw()
            if named := bluffs.promised_to(text_of(reply), self._run.specialists):
                return [Task(name, self._run.turn.question) for name in named]
            problem = "It said that it would hand the question on, and did not."
        else:
            if bluff:
                self._run.notes.append("Prime gave figures that come from no source. Check them.")
            return reply
        cure = f"To choose a specialist yourself, start with its name, as in `{min(self._run.specialists)}:`."
        raise ModelError(f"Prime could not route this question. {problem} {cure}", code="bad_route")

    def _plan(self, calls: list[Json]) -> list[Task]:
        tasks, self._calls = routing.plan(calls, self._run.specialists), calls
        return tasks

    def _bluff(self, reply: Reply) -> str:
        """What to tell Prime of an answer that should have been a call."""
        run, text = self._run, text_of(reply)
        if bluffs.only_promises(text, run.specialists):
            return prompts.NO_CALL
        if not run.turn.images and bluffs.copies_an_answer(text, run.turn.question, run.history):
            return prompts.NO_SOURCE
        return ""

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
                    text = prompts.join(
                        text, f"Result from {name}:\n{self._told(task.name, end, EARLIER_RESULT)}"
                    )
                return await Agent(run, task.name, run.specialists[task.name], lone=lone).work(text)
            finally:
                over[task.name].set()

        return await together([work(task) for task in tasks])

    def _told(self, reader: str, end: events.Specialist, limit: int) -> str:
        if len(text := prompts.outcome(end)) > limit:
            self._run.record(Cut(reader, f"{end.path}'s answer shortened"))
        return prompts.clip(text, limit)

    async def _hand_off(self, ends: list[events.Specialist]) -> Final:
        run, dialogue = self._run, self._dialogue
        results = {end.path: self._told("", end, run.team.prime.handoff_limit) for end in ends}
        for call in self._calls:
            name = call["function"]["name"]
            dialogue.add_result(call, results.pop(name, "See the result above."), f"{name}'s answer")
        for name, text in results.items():
            dialogue.tell("", f"Result from {name}:\n{text}", f"{name}'s answer")
        await dialogue.hear_corrections(fresh=True)
        run.record(Handoff(self._model.provider, self._model.name))
        reply = await dialogue.ask(self._tools, aloud=True, choice="none")
        if calls_of(reply.message):
            raise ModelError("Prime called a specialist again in place of answering.", code="bad_route")
        text = text_of(reply)
        if run.schema is None and (lost := [line for line in _source_lines(ends) if line not in text]):
            text += (added := "\n\n" + "\n".join(lost))
            if run.spoken:
                run.emit(Partial(added, sure=True))
        return _ending(text, ends, cut_short(reply))


def _source_lines(ends: list[events.Specialist]) -> list[str]:
    """The closing lines in which specialists named their sources."""
    found = (_SOURCES.search(end.answer, max(len(end.answer) - _SOURCES_LENGTH, 0)) for end in ends)
    return list(dict.fromkeys(match[0] for match in found if match))


def _ending(text: str, ends: list[events.Specialist], problem: str = "") -> Final:
    """A failed specialist is in Prime's answer and on the card. An answer cut short needs a note as well."""
    errors = [(f"{end.path}: {end.error}", end.code) for end in ends if end.error]
    errors += [(problem, "cut_short")] if problem else []
    if not errors:
        return Final("succeeded", text)
    notes = [error for error, code in errors if code == "cut_short"]
    return Final("completed_with_errors", text, *errors[0], notes)
