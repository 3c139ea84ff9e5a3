"""An agent's playbooks and skills: listed in its prompt, and read only when it asks."""

import asyncio
from collections.abc import Sequence

from harnesses.errors import ToolError
from harnesses.events import Output
from harnesses.team import Playbook
from harnesses.tools.base import Context, Tool, text_tool
from harnesses.tools.skills import Skill

LISTED = 30
LINE = 200


class Shelf:
    """A playbook hides a skill of the same name."""

    def __init__(self, playbooks: Sequence[Playbook], skills: Sequence[Skill]) -> None:
        self._books = {playbook.name: playbook for playbook in playbooks}
        self._skills = {
            skill.playbook.name: skill for skill in skills if skill.playbook.name not in self._books
        }
        self._books.update((name, skill.playbook) for name, skill in self._skills.items())

    def listing(self) -> str:
        lines = [f"- {name}: {book.cue}"[:LINE] for name, book in list(self._books.items())[:LISTED]]
        if (unlisted := len(self._books) - LISTED) > 0:
            lines.append(f"There are {unlisted} more: call read_playbook with no name to list all.")
        return "\n".join(["Playbooks. When one fits the task, read it first and follow it:", *lines])

    def tool(self) -> Tool:
        if self._skills:
            description = "Read a playbook, or with `file`, a file that it mentions."
            return text_tool("read_playbook", description, self._read, (), ("name", "file"), whole=True)
        return text_tool("read_playbook", "Read a playbook.", self._read, (), ("name",), whole=True)

    async def _read(self, context: Context, name: str, file: str = "") -> Output:
        if not name:
            return Output("\n".join(f"- {name}: {book.cue}" for name, book in self._books.items()))
        if name not in self._books:
            raise ToolError(f"There is no playbook {name}. There are: {', '.join(self._books)}.")
        if not file:
            return Output(self._books[name].content)
        if name not in self._skills:
            raise ToolError(f"{name} has no files. Leave `file` out.")
        return Output(await asyncio.to_thread(self._skills[name].read, file))
