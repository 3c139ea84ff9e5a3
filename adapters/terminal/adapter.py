"""Draws posts on a console. Whoever sits there has the host, and so is an admin."""

import asyncio
import getpass
import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from rich.console import Console, Group, RenderableType
from rich.live import Live as Region

from adapters.base import Adapter, Listener, Live, PlatformError
from adapters.inbound import Attachment, Person, Place
from adapters.outbound import Button, Buttons, Card, Post, Text, Upload
from adapters.terminal.draw import draw, quiet, show


def save_upload(folder: Path, upload: Upload) -> Path:
    """Write a file where the person can open it, under a folder named after its content."""
    path = folder / hashlib.sha256(upload.data).hexdigest()[:12] / Path(upload.name).name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(upload.data)
    return path


def operator() -> Person:
    """Whoever runs this process."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = str(os.getuid())
    return Person(f"{TerminalAdapter.name}:{name}", name, "admin")


class TerminalAdapter(Adapter):
    """With `numbered`, buttons are listed for a prompt to pick from. Either way they gather in `buttons`."""

    name = "terminal"
    sees_all = True

    def __init__(self, folder: Path, console: Console | None = None, *, numbered: bool = False) -> None:
        self.console = console or Console()
        self.buttons: list[Button] = []
        """Those shown since the list was last cleared."""
        self.unfolded = False
        self._folder, self._numbered = folder, numbered
        self._live: dict[str, Post] = {}
        self._still = False
        self._region: Region | None = None

    def place(self, thread: str) -> Place:
        return Place(self.name, "local", thread, direct=True, asker=operator().id)

    async def listen(self, listener: Listener) -> None:
        raise PlatformError("The terminal is read by `threadcrew chat`, not by the server.")

    async def identify(self, place: Place) -> Person:
        return Person(place.asker, place.asker.partition(":")[2], "admin")

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        def read() -> bytes:
            with open(attachment.ref, "rb") as file:
                return file.read(limit + 1)

        try:
            data = await asyncio.to_thread(read)
        except OSError as error:
            raise PlatformError(str(error.strerror)) from error
        if len(data) > limit:
            raise PlatformError(f"it is over {limit >> 20} MB")
        return data

    async def send(self, place: Place, post: Post, key: str) -> str:
        self._live.clear()
        self._redraw()
        for part in post.parts:
            if isinstance(part, Upload):
                path = await asyncio.to_thread(save_upload, self._folder, part)
                self.console.print(quiet(f"{part.alt or part.name}: {path}"), soft_wrap=True)
            elif isinstance(part, Buttons):
                self._offer(part.buttons)
            elif isinstance(part, Card):
                show(self.console, replace(part, open=part.open or self.unfolded))
                self._offer(
                    [
                        *part.buttons,
                        *([Button("Run card", part.toggle)] if part.toggle and not part.open else []),
                    ]
                )
            else:
                show(self.console, part)
        return key

    async def whisper(self, place: Place, post: Post) -> None:
        await self.send(place, post, "")

    def _offer(self, buttons: list[Button]) -> None:
        first = len(self.buttons) + 1
        self.buttons += buttons
        if self._numbered and buttons:
            self.console.print(quiet("  ".join(f"[/{n}] {b.label}" for n, b in enumerate(buttons, first))))

    def live(self, place: Place, key: str, kind: Literal["card", "text"], ref: str = "") -> Live | None:
        return _LivePart(self, place, key) if ref or self.console.is_terminal else None

    def show_live(self, key: str, post: Post) -> None:
        self._live[key] = post
        self._redraw()

    def hold_still(self, still: bool) -> None:
        """Draw no progress, while the person types an answer."""
        self._still = still
        self._redraw()

    def _redraw(self) -> None:
        parts = [] if self._still else [part for post in self._live.values() for part in post.parts]
        drawn: list[RenderableType] = [draw(part) for part in parts if isinstance(part, Text | Card)]
        if drawn:
            self._region = self._region or Region(console=self.console, transient=True, auto_refresh=False)
            self._region.start()
            self._region.update(Group(*drawn), refresh=True)
        elif self._region:
            self._region.stop()
            self._region = None


class _LivePart(Live):
    """Shown in a region at the foot of the screen, and printed for good when it closes."""

    def __init__(self, adapter: TerminalAdapter, place: Place, key: str) -> None:
        self._adapter, self._place, self._key = adapter, place, key

    async def show(self, post: Post) -> bool:
        self.ref = self._key
        self._adapter.show_live(self._key, post)
        return True

    async def close(self, post: Post) -> None:
        self.ref = await self._adapter.send(self._place, post, self._key)
