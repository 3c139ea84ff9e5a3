"""A sandbox at one thread's service. Its folders live in the database, as archives that we never open."""

import asyncio
import zlib

from pydantic import BaseModel

from harnesses.conversation import Conversation
from harnesses.errors import ToolError
from harnesses.events import Output, Write
from harnesses.memory import Memories
from harnesses.tools.base import Context
from harnesses.tools.masking import Mask
from harnesses.tools.sandbox import outputs
from harnesses.tools.sandbox.box import Box, Done
from harnesses.tools.sandbox.inputs import Inputs
from harnesses.tools.sandbox.inside.wire import MEMORY, OUTPUT, WORKSPACE

STATE = "workspace"


class Packed(BaseModel):
    changed: list[str] = []
    problem: str = ""


class Collected(BaseModel):
    files: list[tuple[str, int]] = []
    gone: list[str] = []
    problem: str = ""


class Workspace:
    """After any error from these methods, close the box: the next one starts from what was last saved."""

    def __init__(self, box: Box, mask: Mask | None = None) -> None:
        """`mask` sees all bytes that leave the sandbox."""
        self.box = box
        self._mask = mask or Mask(())
        self._inputs = Inputs()
        self._versions: dict[str, int] = {}
        self._run = ""
        self._shows_memory = False

    async def is_current(self, conversation: Conversation) -> bool:
        """False if the box has died, or if another one has saved the workspace since."""
        return self.box.alive and self._versions[STATE] == await conversation.state_version("thread", STATE)

    async def restore(self, conversation: Conversation, folder: str = WORKSPACE, name: str = STATE) -> None:
        state = await conversation.load_state("thread", name)
        if state.data:
            await self.box.ask(
                Done, "unpack", await asyncio.to_thread(zlib.decompress, state.data), folder=folder
            )
        self._versions[name] = state.version

    async def prepare(self, context: Context) -> None:
        """Show the agent its inputs, and its memory, and give a new run an empty output folder."""
        await self._inputs.stage(self.box.folder, context)
        if self._run != context.report.run:
            await self.box.ask(Done, "fill", folder=OUTPUT, folders=[], texts={})
            self._run = context.report.run
        if (memories := context.memories) or self._shows_memory:  # what the last asker saw must go
            folders, texts = ([*memories.folders], memories.files()) if memories else ([], {})
            await self.box.ask(Done, "fill", folder=MEMORY, folders=folders, texts=texts)
            self._shows_memory = bool(memories)

    async def save(self, conversation: Conversation, folder: str = WORKSPACE, name: str = STATE) -> list[str]:
        """Store the folder if it has changed, and name the first few files that have."""
        packed, archive = await self.box.ask(Packed, "pack", folder=folder)
        if packed.problem:
            raise ToolError(f"{folder} {packed.problem}, so its latest changes were not kept.")
        if archive:
            data = await asyncio.to_thread(lambda: zlib.compress(self._mask.work(archive), 1))
            if not await conversation.save_state("thread", name, data, self._versions[name]):
                raise ToolError(f"Something else changed {folder} meanwhile, so these changes were not kept.")
            self._versions[name] += 1
        return packed.changed

    async def collect(self, context: Context) -> Output:
        """Send what is new in the output folder, and note what has changed in memory."""
        output = await outputs.send(*await self._changes(OUTPUT), context)
        if context.memories:
            try:
                output.writes = await self._memory_writes(context.memories)
            except ToolError as error:
                output.notes.append(note := f"The changes in {MEMORY} were not kept. {error}")
                output.text = f"{output.text}\n{note}".strip()
        return output

    async def _memory_writes(self, memories: Memories) -> list[Write]:
        files, gone = await self._changes(MEMORY)
        try:
            texts = {name: data.decode() for name, data in files.items()}
        except UnicodeDecodeError as error:
            raise ToolError("It holds only UTF-8 text.") from error
        return memories.change(dict.fromkeys(gone, "") | texts)

    async def _changes(self, folder: str) -> tuple[dict[str, bytes], list[str]]:
        found, data = await self.box.ask(Collected, "collect", folder=folder)
        if found.problem:
            raise ToolError(f"{folder} {found.problem}, so nothing was taken from it.")
        files, start = {}, 0
        for name, size in found.files:
            files[self._mask.text(name)], start = self._mask.data(data[start : start + size]), start + size
        return files, found.gone
