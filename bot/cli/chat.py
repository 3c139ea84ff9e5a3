"""`threadcrew chat`."""

import os
import re
from pathlib import Path

from adapters.outbound import Button, Buttons, Note, Post, Text
from adapters.terminal.prompts import line_editing, read_line
from bot import words
from bot.cli.console import Console, open_console
from bot.commands import table
from bot.errors import Refusal
from bot.replies import SAMPLE_NOTE
from bot.settings import Installation

HINT = "Type a question, a button's /number, /file PATH to attach one, /help, or /quit."


async def chat(install: Installation, team: str | None, thread: str | None) -> None:
    async with open_console(install, thread, numbered=True) as console:
        terminal, found = console.terminal, (await console.team(team)).team
        await console.app.models.start()
        sample = f" ({SAMPLE_NOTE})" if install.sample else ""
        starters = [Buttons([Button(question, f"ask {question}")]) for question in found.starters]
        welcome = Text(f"**{found.name}**{sample} {words.escape(found.description)}")
        await terminal.whisper(console.place, Post([welcome, *starters, Note(HINT)]))
        files: list[Path] = []
        with line_editing():
            while (line := await read_line("> ")) not in (None, "/quit", "/exit"):
                try:
                    await _handle(console, team, line or "", files)
                except Refusal as refusal:
                    await terminal.whisper(console.place, Post.of(str(refusal)))


async def _handle(console: Console, team: str | None, line: str, files: list[Path]) -> None:
    buttons = console.terminal.buttons
    presses = {f"/{number}": f"/{button.command}" for number, button in enumerate(buttons, 1)}
    line, clicked = presses.get(line, line), line in presses
    name, rest = table.split(line)
    if re.fullmatch(r"/\d+", line):
        raise Refusal("There is no button with that number.")
    if name == "/file":
        # A file that is dragged onto a terminal comes in quotes, or with its spaces escaped.
        path = Path(os.path.expanduser(rest.strip("'\"").replace("\\ ", " ")))
        if not os.path.isfile(path):
            raise Refusal(f"There is no file {words.code(rest)}.")
        files.append(path)
        await console.terminal.whisper(
            console.place, Post([Note(f"{path.name} goes with your next message.")])
        )
        return
    if not line:
        return
    attached, files[:] = list(files), []
    command = table.spoken(line) or (line[1:] if line.startswith("/") and name != "/ask" else None)
    if command:
        await console.command(command, attached, clicked=clicked)
    else:
        buttons.clear()
        await console.ask(rest if name == "/ask" else line, team, attached)
