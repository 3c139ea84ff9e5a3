"""One tool call, through its three gates: valid arguments, a tool that the agent holds, and approval."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from time import time

import orjson

from harnesses import events
from harnesses.errors import HarnessError, ToolError
from harnesses.events import Json, Output, ToolStatus
from harnesses.run import Run, Waiting
from harnesses.tools import long_outputs
from harnesses.tools.base import Context, Tool

log = logging.getLogger(__name__)

MAX_DEPTH = 64
"""Well within what the log can write and read back."""
UNKNOWN_OUTCOME = (
    "The program restarted while {name} was running, so its outcome is unknown. It was not run again."
)


def read_arguments(call: Json) -> Json:
    """A call's arguments. Broken ones are an error, never an empty object."""
    try:
        arguments = orjson.loads(call["function"]["arguments"])
    except orjson.JSONDecodeError as error:
        raise ToolError("The arguments were not whole, valid JSON. Send the call again.") from error
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    if not _shallow(arguments, MAX_DEPTH):
        raise ToolError(f"The arguments are nested over {MAX_DEPTH} deep.")
    return arguments


def _shallow(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    parts = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_shallow(part, depth - 1) for part in parts)


async def call_tool(
    run: Run, tools: Mapping[str, Tool], call: Json, step: int, index: int, context: Context
) -> events.Tool:
    """The call's ending, from the log or by making it. Raises Waiting if a person has yet to decide."""
    if isinstance(ended := run.recall("tool", context.path, step, index, "end"), events.Tool):
        return ended
    entry = events.Tool(context.path, step, index, call["function"]["name"], "running")
    status: ToolStatus
    try:
        entry.arguments = read_arguments(call)
        status, output = await _through_gates(run, tools, entry, context)
    except HarnessError as error:
        status, output = "failed", Output(_shortened(str(error), context.room), usage=error.usage)
    if not output.text.isascii():  # a file's name can hold half a character, which JSON cannot
        output.text = output.text.encode(errors="replace").decode()
    run.record(ended := replace(entry, status=status, output=output, at=time()))
    return ended


def _shortened(error: str, room: int) -> str:
    """A long error, such as a traceback, tells most at its ends."""
    return error if len(error) <= room else f"{error[: room // 2]}\n[cut]\n{error[-room // 2 :]}"


async def _through_gates(
    run: Run, tools: Mapping[str, Tool], entry: events.Tool, context: Context
) -> tuple[ToolStatus, Output]:
    if run.recall(*entry.key) and run.recall("tool", entry.path, entry.step, entry.index, "waiting"):
        unknown = UNKNOWN_OUTCOME.format(name=entry.name)
        return "failed", Output(f"{unknown} Tell the person to check.", notes=[unknown])
    if (tool := tools.get(entry.name)) is None:
        raise ToolError(f"You have no tool named {entry.name}. Yours: {', '.join(tools) or 'none'}.")
    arguments = tool.parse(entry.arguments)
    if tool.acts:
        run.record(waiting := replace(entry, status="waiting", patience=context.patience))
        await run.turn.conversation.commit()
        decision = await run.turn.supervisor.approve(waiting)
        if decision is None:
            raise Waiting
        if not decision.approved:
            return "denied", Output(f"This call was denied and did not run. {decision.reason}".strip())
    run.record(entry)
    await run.turn.conversation.commit()
    context = replace(context, call=(entry.step, entry.index))
    try:
        output = await tool.run(arguments, context)
    except (HarnessError, Waiting):
        raise
    except Exception as error:
        log.exception("tool %s failed in run %s", entry.name, run.turn.id)
        raise ToolError(f"{entry.name} failed unexpectedly ({type(error).__name__}).") from error
    if tool.direct:
        return "done", output
    return "done", await long_outputs.preview(
        output, context.most if tool.whole else context.room * 5 // 4, context
    )
