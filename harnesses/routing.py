"""Reading Prime's reply as a plan."""

import re
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from harnesses import prompts
from harnesses.conversation import Exchange
from harnesses.errors import ToolError
from harnesses.events import Json, Task
from harnesses.gates import read_arguments

# A sentence that opens by saying that work is being passed on. Offers ("I can ask…") do not match.
_PROMISE = re.compile(
    r"(?:^|[.!—] +|\n)\W*(?:(?:sure|ok|okay|certainly|of course|got it)\W+)?"
    r"(?:let me|please|(?:i|we)(?:['’](?:ll|ve|m|re)| will| have| am| are| need to)(?: going to| need to)?"
    r"|(?=\w+ing ))\s*(?:now |just )?"
    r"(?:ask|pass|forward|hand|sen[dt]|delegat|rout|transfer|refer|assign|consult|call|contact|check\w* with)"
    r"(?P<rest>[^.!?\n]{0,200})(?![^.!\n]{0,200}\?)",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|when|whenever|once|any|questions)\b", re.IGNORECASE)
_FIGURE = re.compile(r"(?<![\w-])\d(?:[.,]?\d)+(?![\w-])")
SHORT_REPLY = 600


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


def only_promises(text: str, names: Collection[str]) -> bool:
    """Whether a reply with no call announces a hand-off, in English, or spells a call out as text."""
    who = "|".join(map(re.escape, names))
    as_json, as_code = rf'"name": *"(?:{who})",\s*"(?:arg|param|desc)', rf'\b(?:{who})\(\s*(?:task|[{{"])'
    if re.search(f"{as_json}|{as_code}", text):
        return True
    if len(text) > SHORT_REPLY:
        return False
    helper = re.compile(rf"\b(?:{who}|specialists?|(?:my|the) team)\b", re.IGNORECASE)
    promises = (match["rest"] for match in _PROMISE.finditer(text))
    return any(helper.search(rest) and not _CONDITION.search(rest) for rest in promises)


def guesses(text: str, question: str, history: Sequence[Exchange]) -> bool:
    """Whether a reply follows an answer from sources with a figure that nobody in the thread has given.

    Asked "and in April?", a small model will copy the shape of the last answer and make the number up.
    """
    answered = [exchange for exchange in history if exchange.answer]
    if not answered or not answered[-1].sourced or not (figures := _figures(text)):
        return False
    said = " ".join([question, *(f"{exchange.question} {exchange.answer}" for exchange in history)])
    return not figures <= _figures(said)


def _figures(text: str) -> set[str]:
    return {re.sub(r"\D", "", figure) for figure in _FIGURE.findall(text)}
