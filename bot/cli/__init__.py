"""The `threadcrew` command. Work is imported when it is run, so that `--help` is quick."""

from bot.cli.commands import main

__all__ = ["main"]
