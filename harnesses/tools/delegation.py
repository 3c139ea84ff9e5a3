"""The tool through which an agent hands a task to one of its subagents."""

from collections.abc import Awaitable, Callable

from harnesses import events, prompts
from harnesses.errors import ToolError
from harnesses.events import Output
from harnesses.profiles import GENERAL_PURPOSE, Profile
from harnesses.team import Specialist
from harnesses.tools.base import Context, Tool, text_tool

NAME = "delegate"

Start = Callable[[str, Specialist, str], Awaitable[events.Specialist]]
"""Runs an agent, given its path, its description and its task."""


def delegation(parent: Specialist, profile: Profile, start: Start) -> Tool:
    subagents = dict(parent.subagents)
    if profile.general_purpose:
        summary = "Any self-contained piece of work that needs this agent's tools."
        own = Specialist(summary=summary, tools=parent.tools, playbooks=parent.playbooks)
        subagents.setdefault(GENERAL_PURPOSE, own)

    async def delegate(context: Context, agent: str, task: str) -> Output:
        if agent not in subagents:
            raise ToolError(f"There is no subagent {agent}. There are: {', '.join(subagents)}.")
        end = await start(_path(context, agent), subagents[agent], task)
        if end.status == "failed":
            raise ToolError(prompts.outcome(end))
        return Output(prompts.outcome(end))

    listed = "".join(f"\n- {name}: {subagent.purpose}" for name, subagent in subagents.items())
    description = f"Hand a task to a subagent. It sees only the task, so make that whole.{listed}"
    return text_tool(NAME, description, delegate, ("agent", "task"), whole=True)


def _path(context: Context, agent: str) -> str:
    """`parent/agent`, then `parent/agent#2` and so on. Counted from the log, so every attempt agrees."""
    earlier = sum(
        place < context.call and call.name == NAME and call.arguments.get("agent") == agent
        for place, call in context.report.agents[context.path].calls.items()
    )
    return f"{context.path}/{agent}" + (f"#{earlier + 1}" if earlier else "")
