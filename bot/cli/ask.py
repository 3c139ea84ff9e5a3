"""`threadcrew ask`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import click

from adapters.outbound import Upload
from adapters.terminal.adapter import save_upload
from bot import replies
from bot.cli.console import Console, open_console
from bot.commands import table
from bot.errors import Refusal
from bot.settings import Installation
from harnesses.events import File, Json
from harnesses.rows import to_json


async def ask(
    install: Installation,
    text: str,
    team: str | None,
    thread: str | None,
    files: Sequence[Path],
    as_json: bool,
    card: bool,
) -> int:
    if not text.strip():
        raise Refusal("The question is empty.")
    more = table.spoken(text) == "more"
    async with open_console(install, thread) as console:
        console.terminal.unfolded = card
        if as_json:
            reply = await _json_reply(console, text, team, files, more=more)
            click.echo(to_json(reply))
            if not reply["text"] and reply["error"]:
                click.echo(f"Error: {reply['error']['message']}", err=True)
            return 0 if reply["text"] else 1
        if more:
            await console.command("more")
            return 0
        report = await console.ask(text, team, files)
        if report.status == "waiting":
            for request in await console.app.store.approvals.pending(report.run):
                click.echo(f"To go on: threadcrew approve {request.id}", err=True)
        return 0 if report.text else 1


async def _json_reply(
    console: Console, text: str, team: str | None, files: Sequence[Path], *, more: bool
) -> Json:
    install, store, thread = console.app.install, console.app.store, console.place.thread_id
    if more:
        return await replies.more_reply(console.app, console.place, (await console.team(team)).team.name)

    async def locate(file: File) -> str:
        upload = Upload(file.name, file.type, await store.files.read(thread, file.id) or b"")
        return str(await asyncio.to_thread(save_upload, install.cache / "files", upload))

    report = await console.ask(text, team, files, drawn=False)
    return await replies.run_reply(console.app, report, locate)
