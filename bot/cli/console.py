"""One person at a terminal, in one thread: what `ask`, `chat` and the table's commands share."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from adapters.inbound import Attachment, Command, Place
from adapters.outbound import Form, Post, Replace
from adapters.terminal.adapter import TerminalAdapter
from adapters.terminal.prompts import confirm, fill
from bot import approvals
from bot.app import App, open_app
from bot.ask import Ask
from bot.cli.runner import progress
from bot.commands import dispatch
from bot.errors import Refusal
from bot.settings import Installation
from bot.teams import Version
from harnesses.ids import new_id
from harnesses.report import Report


class Console:
    def __init__(self, app: App, terminal: TerminalAdapter, place: Place) -> None:
        self.app, self.terminal, self.place = app, terminal, place

    async def team(self, name: str | None) -> Version:
        thread = await self.app.store.threads.get(self.place.thread_id)
        teams = self.app.teams
        version = await (
            teams.live(name) if name else teams.for_place(self.place, thread.team if thread else "")
        )
        if version is None:
            raise Refusal("No team answers here. Name one with --team.")
        return version

    async def ask(
        self, text: str, team: str | None, files: Sequence[Path] = (), *, drawn: bool = True
    ) -> Report:
        """Take one turn, asking for any approval that it needs if someone is there to give it."""
        app, id, version = self.app, new_id(), await self.team(team)
        person = await self.terminal.identify(self.place)
        watched = drawn and self.terminal.console.is_terminal
        ask = Ask(self.place, person, _attach(files), watched=watched, chat=drawn)
        feed = app.feeds.get(id, version.team.name)
        await app.intake.accept(id, text, ask, version, id=id)
        await self.settle()
        while feed.report.status == "waiting" and drawn and sys.stdin.isatty():
            for request in await app.store.approvals.pending(id):
                approved, reason = await confirm(f"Run {request.tool}?")
                await approvals.decide(app, request.id, person, approved, reason)
                await self.settle()
        return feed.report

    async def command(self, text: str, files: Sequence[Path] = (), *, clicked: bool = False) -> None:
        """Run a row of the command table. Raises Refusal."""
        person = await self.terminal.identify(self.place)
        command = Command(
            new_id(), self.place, text, "click" if clicked else "typed", attachments=_attach(files)
        )
        while isinstance(response := await dispatch.run(self.app, self.terminal, command, person), Form):
            command = Command(new_id(), self.place, response.command, "form", await fill(response))
        if isinstance(post := response.post if isinstance(response, Replace) else response, Post):
            await self.terminal.whisper(self.place, post)
        await self.settle()

    async def settle(self) -> None:
        """Wait for turns and deliveries. Ctrl-C stops the turn, so that no run is left running."""
        loop = asyncio.get_running_loop()
        before = signal.getsignal(signal.SIGINT)
        signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(self._stop))
        try:
            await self.app.tasks.wait()
        finally:
            signal.signal(signal.SIGINT, before)

    def _stop(self) -> None:
        for supervisor in self.app.turns.running.values():
            supervisor.stop.set()


def _attach(files: Sequence[Path]) -> list[Attachment]:
    return [Attachment(path.name, str(path.absolute())) for path in files]


@asynccontextmanager
async def open_console(
    install: Installation, thread: str | None, *, channel: str | None = None, numbered: bool = False
) -> AsyncIterator[Console]:
    async with open_app(install, progress) as app:
        terminal = TerminalAdapter(install.home / "cache" / "files", numbered=numbered)
        app.attach(terminal)
        place = terminal.place(thread or new_id())
        if channel:
            platform, _, native = channel.partition(":")
            if not native:
                raise Refusal("Write --channel as platform:id, such as slack:C012ABC.")
            place = replace(place, platform=platform, channel=native, direct=False)
        yield Console(app, terminal, place)
