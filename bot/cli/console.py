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
from adapters.platforms import PLATFORMS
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
from storage.database import Row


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
        while request := await self.settle(id if drawn and sys.stdin.isatty() else ""):
            self.terminal.hold_still(True)
            approved, reason = await confirm(f"Run {request.tool}?")
            self.terminal.hold_still(False)
            await approvals.decide(app, request.id, person, approved, reason)
        return feed.report

    async def command(self, text: str, files: Sequence[Path] = (), *, clicked: bool = False) -> bool:
        """Run a row of the command table. False if it was queued and then failed. Raises Refusal."""
        person = await self.terminal.identify(self.place)
        command = Command(
            new_id(), self.place, text, "click" if clicked else "typed", attachments=_attach(files)
        )
        while isinstance(response := await dispatch.run(self.app, self.terminal, command, person), Form):
            command = Command(new_id(), self.place, response.command, "form", await fill(response))
        if isinstance(post := response.post if isinstance(response, Replace) else response, Post):
            await self.terminal.whisper(self.place, post)
        await self.settle()
        run = await self.app.store.runs.by_key(command.id)
        return run is None or run.status == "succeeded"

    async def settle(self, run: str = "") -> Row | None:
        """Wait for turns and deliveries, or for a request of `run` that needs a decision.

        Ctrl-C stops the turn, so that no run is left running.
        """
        loop = asyncio.get_running_loop()
        before = signal.getsignal(signal.SIGINT)
        signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(self._stop))
        try:
            while True:
                over = await self.app.tasks.wait(0.5)
                if (request := await self._request(run) if run else None) or over:
                    return request
        finally:
            signal.signal(signal.SIGINT, before)

    async def _request(self, run: str) -> Row | None:
        """The first that still counts and has been shown."""
        store = self.app.store
        for request in await store.approvals.pending(run):
            shown, row = await store.deliveries.get(request.id), await store.runs.get(run)
            if shown and shown.finished and row and not row.ended:
                return request
        return None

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
        terminal = TerminalAdapter(install.cache / "files", numbered=numbered)
        app.attach(terminal)
        place = terminal.place(thread or new_id())
        if channel:
            platform, _, native = channel.partition(":")
            if not native or platform not in (*PLATFORMS, "api", terminal.name):
                raise Refusal("Write --channel as platform:id, such as slack:C012ABC.")
            place = replace(place, platform=platform, channel=native, direct=False)
        yield Console(app, terminal, place)
