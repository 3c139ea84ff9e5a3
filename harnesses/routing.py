"""Reading Prime's reply as a plan."""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from harnesses import prompts
from harnesses.errors import ToolError
from harnesses.events import Json, Task
from harnesses.gates import read_arguments


def obvious_route(question: str, names: Collection[str], everyone: Collection[str]) -> list[Task] | None:
    """A message that starts with `name:`, or a team of one, needs no model to route it."""
    head, _, rest = question.partition(":")
    for name in everyone:
        if name.casefold() == head.strip().casefold() and rest.strip():
            return [Task(name, rest.strip())]
    return [Task(next(iter(names)), question)] if len(names) == 1 else None


def plan(calls: list[Json], names: Collection[str]) -> list[Task]:
    """One task for each specialist that was called. Raises ToolError, for Prime, if they cannot be run."""
    tasks: dict[str, Task] = {}
    for call in calls:
        name, arguments = call["function"]["name"], read_arguments(call)
        text, after = arguments.get("task"), arguments.get("after") or []
        after = [after] if isinstance(after, str) else after
        if name not in names:
            raise ToolError(f"There is no specialist {name}. There are: {', '.join(names)}.")
        if not isinstance(text, str) or not text.strip() or not isinstance(after, list):
            raise ToolError(f"{name} needs a `task` as text, and `after` as a list of names.")
        task = tasks.setdefault(name, Task(name, ""))
        task.task = task.task if text == task.task else prompts.join(task.task, text)
        task.after = list(dict.fromkeys([*task.after, *map(str, after)]))
    if missing := {name for task in tasks.values() for name in task.after} - tasks.keys():
        raise ToolError(f"`after` names {', '.join(sorted(missing))}, which got no task.")
    try:
        TopologicalSorter({name: task.after for name, task in tasks.items()}).prepare()
    except CycleError as error:
        raise ToolError(f"These wait for each other: {', '.join(error.args[1])}.") from error
    return list(tasks.values())
