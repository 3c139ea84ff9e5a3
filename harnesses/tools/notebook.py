"""Tools with which an agent writes things down: a to-do list, scratch files, and the team's memory.

None of them stores anything. Each write is part of the call's logged result, so a resumed run has it too.
"""

from harnesses.errors import ToolError
from harnesses.events import Output, Write
from harnesses.memory import NOTES, Memories
from harnesses.tools.base import Context, Tool, text_tool

SCRATCH = "(scratch)"
SCRATCH_FILE = 200_000


def todo_list() -> Tool:
    async def write(context: Context, todos: str) -> Output:
        return Output(f"Your list is now:\n{todos}")

    description = "Plan work of several steps. Give the whole list, a line each: `[ ] to do` or `[x] done`."
    return text_tool("write_todos", description, write, ("todos",))


def scratch_files() -> list[Tool]:
    """Shared by the agents of one run, and gone with it."""

    async def write(context: Context, name: str, text: str) -> Output:
        if len(text) > SCRATCH_FILE:
            raise ToolError(f"A scratch file holds {SCRATCH_FILE:,} characters at most.")
        return Output(f"Wrote {name}.", writes=[Write(SCRATCH, name, text)])

    async def read(context: Context, name: str) -> Output:
        files = context.report.written(SCRATCH)
        if name not in files:
            raise ToolError(f"There is no scratch file {name}. There are: {', '.join(files) or 'none'}.")
        return Output(files[name])

    return [
        text_tool(
            "write_scratch", "Write a working file, kept until this run ends.", write, ("name", "text")
        ),
        text_tool("read_scratch", "Read a working file.", read, ("name",), whole=True),
    ]


def memory_tools(memories: Memories) -> list[Tool]:
    async def remember(context: Context, note: str) -> Output:
        return Output("Noted.", writes=[memories.note(note)])

    async def forget(context: Context, id: str) -> Output:
        return Output("Forgotten.", writes=[memories.delete(NOTES, id.strip("[] "))])

    async def write(context: Context, path: str, text: str) -> Output:
        folder, name = memories.locate(path)
        changes = memories.change({path: text}) if text else [memories.delete(folder, name)]
        return Output(f"{'Wrote' if text else 'Deleted'} {path}.", writes=changes)

    async def read(context: Context, path: str) -> Output:
        return Output(memories.read(*memories.locate(path)))

    tools = []
    if NOTES in memories.scopes:
        tools += [
            text_tool("remember", "Keep one short fact for later threads.", remember, ("note",)),
            text_tool("forget", "Drop a note that is wrong or unwanted, by its id.", forget, ("id",)),
        ]
    if memories.folders:
        description = "Write a lasting file at folder/name. Empty text deletes it."
        tools += [
            text_tool("write_memory", description, write, ("path",), ("text",)),
            text_tool("read_memory", "Read a lasting file at folder/name.", read, ("path",), whole=True),
        ]
    return tools
