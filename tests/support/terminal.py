"""The terminal as a Stage: one person, who is an admin, and what the screen showed them."""

import asyncio
import io
import itertools
import re
from pathlib import Path

from rich.console import Console as Screen

from adapters.outbound import Post
from adapters.terminal.adapter import TerminalAdapter
from bot.cli.console import Console
from bot.commands import table
from bot.errors import Refusal
from tests.support.stage import Said, Seen, Stage


class Recorded(TerminalAdapter):
    def __init__(self, folder):
        super().__init__(folder, Screen(file=io.StringIO(), width=400), numbered=True)
        self.seen, self.commands = [], {}

    async def listen(self, listener):
        await asyncio.Event().wait()

    async def send(self, place, post, key):
        start, offered = self.console.file.tell(), len(self.buttons)
        ref = await super().send(place, post, key)
        text = self.console.file.getvalue()[start:]
        grids = re.findall(r"^─+\n(.*?)^rows \d", text, re.M | re.S)
        rows = [re.split(r"\s{2,}", line.strip()) for grid in grids for line in grid.splitlines()]
        files = {Path(path).name: Path(path).read_bytes() for path in re.findall(r": (/\S+)$", text, re.M)}
        buttons = self.buttons[offered:]
        seen = Seen(str(len(self.seen)), text, rows, [b.label for b in buttons], files, "\x1b" in text)
        self.commands[seen.ref] = (place.thread, {b.label: b.command for b in buttons})
        self.seen.append((place.thread if key else None, seen))
        return ref


class TerminalStage:
    name, env, settings = "terminal", {}, {}
    shown, told = Stage.shown, Stage.told

    def __init__(self, folder):
        self.app, self._folder, self._ids = None, folder, itertools.count()
        self._terminal = Recorded(folder / "shown")

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    def adapter(self):
        return self._terminal

    def _console(self, thread):
        return Console(self.app, self._terminal, self._terminal.place(thread))

    async def _command(self, thread, text, clicked=False):
        try:
            await self._console(thread).command(text, clicked=clicked)
        except Refusal as refusal:
            await self._terminal.whisper(self._terminal.place(thread), Post.of(str(refusal)))

    async def say(self, text, *, thread=None, mention=True, files=None):
        said = Said("local", thread.thread if thread else f"t{next(self._ids)}", "")
        for name, data in (files or {}).items():
            (self._folder / name).write_bytes(data)
        if command := table.spoken(text):
            await self._command(said.thread, command)
        else:
            await self._console(said.thread).ask(text, None, [self._folder / name for name in files or {}])
        return said

    async def command(self, text, *, files=None):
        name, rest = table.split(text)
        return await (self.say(rest, files=files) if name == "ask" else self._command("", text))

    async def click(self, seen, label):
        thread, commands = self._terminal.commands[seen.ref]
        await self._command(thread, commands[label], clicked=True)

    def thread(self, said):
        return [seen for thread, seen in self._terminal.seen if thread == said.thread]

    def private(self, who="member"):
        return [seen for thread, seen in self._terminal.seen if thread is None]
