"""One live sandbox, and the host's side of the talk with its keeper."""

import asyncio
import os
import platform
import shutil
import signal
import socket
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from harnesses.errors import ToolError
from harnesses.events import Json
from harnesses.tools.base import Host
from harnesses.tools.sandbox import bubblewrap, seccomp
from harnesses.tools.sandbox.bubblewrap import Unavailable
from harnesses.tools.sandbox.inside.wire import (
    FONT_CACHE,
    HEADER,
    MAX_FILES,
    MAX_OUTPUT,
    MAX_SAVED,
    MB,
    frame,
)
from harnesses.yaml_files import Strict

INPUTS = ("uploads", "skills", "results")
LONGEST_LINE = 16 * MB
LEAVE_SECONDS = 0.5
KEEPER_SECONDS = 120
"""For the keeper's own work, on a busy machine."""
NAMESPACES = (
    "It needs bubblewrap 0.8 or later, and user namespaces. Docker's default profile and Ubuntu 24.04's "
    "AppArmor rules both forbid those: see docs/tools.md."
)

Reply = TypeVar("Reply", bound=BaseModel)


class Limits(Strict):
    seconds: float = Field(60, gt=0)
    memory_mb: int = Field(1024, ge=128)
    """For all of a call's processes together."""
    processes: int = Field(64, ge=4)
    """Threads count too."""


class Done(BaseModel):
    """A reply with nothing in it."""


class Ran(BaseModel):
    printed: str
    code: int
    limit: str

    def why_stopped(self, limits: Limits) -> str:
        return {
            "time": f"it ran for over {limits.seconds:g} s",
            "memory": f"it used over {limits.memory_mb} MB of memory",
            "output": f"it printed over {MAX_OUTPUT // MB} MB",
        }.get(self.limit, f"it filled the disk space of {self.limit}, or made {MAX_FILES:,} files there")


class Box:
    process: asyncio.subprocess.Process
    """Its standard input and output are those of an `agent` job."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """Holds the INPUTS, which the sandbox can read and cannot change."""
        self.preloaded = False
        self._writer: asyncio.StreamWriter | None = None

    @classmethod
    async def open(cls, host: Host, disk_mb: int, mounts: Mapping[str, Path] | None = None) -> "Box":
        """Raises Unavailable, with the reason, where a sandbox cannot run."""
        box = cls(_make_folder(host))
        try:
            await box._start(host, disk_mb, mounts or {})
        except BaseException:
            await box.close()
            raise
        return box

    async def _start(self, host: Host, disk_mb: int, mounts: Mapping[str, Path]) -> None:
        shown = {f"/{name}": self.folder / name for name in INPUTS} | {FONT_CACHE: font_cache(host)}
        shown |= {f"/etc/{name}": self.folder / name for name in bubblewrap.ETC} | dict(mounts)
        ours, theirs = socket.socketpair()
        self._reader, self._writer = await asyncio.open_unix_connection(sock=ours, limit=MB)
        with theirs, tempfile.TemporaryFile(dir=self.folder) as rules:
            passed = (rules.fileno(), theirs.fileno())
            command = bubblewrap.command(shown, (host.base, host.cache.parent), disk_mb, *passed)
            os.pwrite(rules.fileno(), seccomp.program(platform.machine()), 0)
            pipe = asyncio.subprocess.PIPE
            self.process = await asyncio.create_subprocess_exec(
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                pass_fds=passed,
                env={},
                start_new_session=True,
                limit=LONGEST_LINE,
            )
        try:
            await self.ask(Done, "ping")
        except ToolError as error:
            self._kill()
            said = (await self.process.communicate())[1].decode(errors="replace").strip()[-400:]
            raise Unavailable(f"The sandbox did not start ({said}). {NAMESPACES}") from error

    @property
    def alive(self) -> bool:
        """False too once its folder is deleted, as when its thread is forgotten."""
        return self.process.returncode is None and not self._reader.at_eof() and self.folder.exists()

    def move(self, into: Path) -> None:
        """Keep the folder with a thread's other cached data, in place of any left there. Mounts follow it."""
        shutil.rmtree(into, ignore_errors=True)
        into.mkdir(parents=True, exist_ok=True)
        self.folder = self.folder.rename(into / self.folder.name)

    async def ask(
        self, reply: type[Reply], op: str, data: bytes = b"", /, *, timeout: float = 0, **fields: object
    ) -> tuple[Reply, bytes]:
        """After an error or a cancellation, close the box."""
        assert self._writer
        try:
            async with asyncio.timeout(timeout + KEEPER_SECONDS):
                self._writer.writelines(filter(None, frame({"op": op, **fields}, data)))
                text, size = HEADER.unpack(await self._reader.readexactly(HEADER.size))
                if text + size > 2 * MAX_SAVED:
                    raise ToolError("The sandbox gave too large a reply, so it was closed.")
                answer = reply.model_validate_json(await self._reader.readexactly(text))
                return answer, await self._reader.readexactly(size)
        except (OSError, EOFError, ValidationError) as error:
            raise ToolError("The sandbox ended unexpectedly. The workspace is as it was before.") from error

    async def run(self, job: Json, limits: Limits, room: int) -> Ran:
        """When this returns, no process of the job is left. `room` is how many bytes of its output to keep."""
        fields = {"job": job, "limits": limits.model_dump(), "room": room}
        return (await self.ask(Ran, "run", timeout=limits.seconds, **fields))[0]

    def halt(self) -> None:
        """End the running job, and keep the box."""
        assert self._writer
        if not self._writer.is_closing():
            self._writer.write(frame({"op": "halt"})[0])

    def _kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    async def close(self) -> None:
        """End every process: they all go with the keeper, which leaves when we hang up, or else is killed."""
        if self._writer:
            self._writer.close()
        try:
            if hasattr(self, "process"):
                # Killing at once would leave bubblewrap's children for the host's process 1 to reap.
                killing = asyncio.get_running_loop().call_later(LEAVE_SECONDS, self._kill)
                await self.process.communicate()
                killing.cancel()
        finally:
            await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)


def font_cache(host: Host) -> Path:
    return host.cache / "sandbox" / "fonts"


def _make_folder(host: Host) -> Path:
    """Its content is readable by all, for root's sandbox runs as `nobody`; the folder itself is private."""
    font_cache(host).mkdir(parents=True, exist_ok=True)
    font_cache(host).chmod(0o755)
    folder = Path(tempfile.mkdtemp(prefix="box-", dir=font_cache(host).parent))
    for name in INPUTS:
        (folder / name).mkdir()
        (folder / name).chmod(0o755)
    for name, text in bubblewrap.ETC.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
    return folder
