"""The resources that a team can name, in words that hold no path, address or secret."""

from typing import TYPE_CHECKING

from bot import words
from bot.admin import library

if TYPE_CHECKING:
    from bot.app import App

_KINDS = {
    "documents": "search documents",
    "sql": "query and chart data",
    "skills": "read skills",
    "mcp": "use an outside service",
    "sandbox": "run code in a sandbox",
    "agent": "a coding agent, which needs no other tool",
}
_BUILT_IN = {
    "uploads": "search the documents attached to a thread",
    "scratch": "keep tables for the channel, such as tasks or tickets",
    "python": "run Python in a sandbox",
    "shell": "run shell commands in a sandbox",
    "files": "read and write the thread's files",
}


def purposes(app: "App") -> dict[str, str]:
    """By name, the operator's first."""
    declared = {name: _KINDS.get(kind, kind) for name, kind in app.resources.kinds.items()}
    return declared | {
        name: _BUILT_IN.get(name, "built in") for name in app.resources if name not in declared
    }


async def with_uses(app: "App") -> dict[str, str]:
    """As `purposes`, with what each of the operator's is already used for, since a name may say little."""
    found, used = purposes(app), {}
    for team in reversed(await library.teams_in_use(app)):
        for _, agent in team.agents():
            if (
                len(ours := [name for name in agent.tools if name in app.resources.kinds]) == 1
                and agent.purpose
            ):
                used[ours[0]] = f" (used for: {words.shorten(agent.purpose, 120)})"
    return {name: about + used.get(name, "") for name, about in found.items()}
