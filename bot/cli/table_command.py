"""A row of the command table, from the shell."""

from collections.abc import Sequence
from pathlib import Path

import click

from bot.cli.console import open_console
from bot.settings import Installation


async def run(
    install: Installation, text: str, thread: str | None, files: Sequence[Path], channel: str | None
) -> int:
    async with open_console(install, thread, channel=channel) as console:
        worked = await console.command(text, files)
        for button in console.terminal.buttons:
            click.echo(f"{button.label}: threadcrew {button.command}", err=True)
    return 0 if worked else 1
