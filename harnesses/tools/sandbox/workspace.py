"""A sandbox at one thread's service. Its folders live in the database, as archives that we never open."""

import asyncio
import zlib
from collections.abc import Callable

from pydantic import BaseModel

from harnesses.conversation import Conversation
from harnesses.errors import ToolError
from harnesses.events import Output
from harnesses.tools.base import Context
from harnesses.tools.sandbox import outputs
from harnesses.tools.sandbox.box import Box, Done
from harnesses.tools.sandbox.inputs import Inputs
from harnesses.tools.sandbox.inside.wire import OUTPUT, WORKSPACE

STATE = "workspace"

Scrub = Callable[[bytes], bytes]


class Packed(BaseModel):
    changed: list[str] = []
    problem: str = ""


class Collected(BaseModel):
    files: list[tuple[str, int]] = []
    gone: list[str] = []
    problem: str = ""


class Workspace:
    """After any error from these methods, close the box: the next one starts from what was last saved."""

    def __init__(self, box: Box, scrub: Scrub = bytes) -> None:
        """`scrub` sees all bytes that leave the sandbox, and must keep their length."""
        self.box = box
        self._scrub = scrub
        self._inputs = Inputs()
        self._versions: dict[str, int] = {}
        self._run = ""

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
        """Show the agent its inputs, and give a new run an empty output folder."""
        await self._inputs.stage(self.box.folder, context)
        if self._run != context.report.run:
            await self.box.ask(Done, "clear")
            self._run = context.report.run

    async def save(self, conversation: Conversation, folder: str = WORKSPACE, name: str = STATE) -> list[str]:
        """Store the folder if it has changed, and name the first few files that have."""
        packed, archive = await self.box.ask(Packed, "pack", folder=folder)
        if packed.problem:
            raise ToolError(f"{folder} {packed.problem}, so its latest changes were not kept.")
        if archive:
            data = await asyncio.to_thread(lambda: zlib.compress(self._scrub(archive), 1))
            if not await conversation.save_state("thread", name, data, self._versions[name]):
                raise ToolError(f"Something else changed {folder} meanwhile, so these changes were not kept.")
            self._versions[name] += 1
        return packed.changed

    async def collect(self, context: Context) -> Output:
        """Send what is new in the output folder."""
        found, data = await self.box.ask(Collected, "collect")
        if found.problem:
            raise ToolError(f"{OUTPUT} {found.problem}, so nothing was sent.")
        files, start = {}, 0
        for name, size in found.files:
            files[name], start = self._scrub(data[start : start + size]), start + size
        return await outputs.send(files, found.gone, context)
