"""Who can read a thread's uploads. A team needs no change to use them."""

from collections.abc import Iterator

from harnesses.events import File
from harnesses.run import Run
from harnesses.team import Specialist

READER = "uploads"
"""The built-in tool that every specialist is lent when none of them could read a document."""
LISTED = 20


async def assign(run: Run) -> str:
    """The line that tells Prime of the files, each with the specialists that can read it."""
    entries, lendable = [], READER in run.resources and READER not in run.turn.closed
    for file in run.files:
        readers = [name for name, agent in run.team.specialists.items() if _reads(run, agent, file)]
        if not readers and lendable and run.resources[READER].reads(file):
            run.lent, readers = [READER], list(run.team.specialists)
        if not readers and await _first_to_see(run, file):
            run.notes.append(f"{file.name} was not read: this team has no tool for such a file.")
        entries.append(f"{file.name} (read by {', '.join(readers) or 'nobody'})")
    return f"Files in this thread: {'; '.join(entries[-LISTED:])}" if entries else ""


def _reads(run: Run, specialist: Specialist, file: File) -> bool:
    return any(run.resources[name].reads(file) for name in _names(specialist) if name not in run.turn.closed)


def _names(specialist: Specialist) -> Iterator[str]:
    yield from filter(None, (*specialist.tools, specialist.agent))
    for subagent in specialist.subagents.values():
        yield from _names(subagent)


async def _first_to_see(run: Run, file: File) -> bool:
    """A thread is told once that a file cannot be read, not under every later answer."""
    conversation, name, id = run.turn.conversation, f"unread:{file.id}", run.turn.id.encode()
    state = await conversation.load_state("thread", name)
    return state.data == id if state.version else await conversation.save_state("thread", name, id, 0)
