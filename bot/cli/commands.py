"""Names, options and help texts. Each command hands over to a function in a sibling module."""

import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bot.commands.table import TABLE, Spec

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _remember_config(context: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value:
        context.meta["config"] = value


_config = click.option(
    "--config",
    type=click.Path(path_type=Path),
    callback=_remember_config,
    expose_value=False,
    help="The settings file. Default: THREADCREW_CONFIG, then ./threadcrew.yaml.",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
_team = click.option("--team", help="The team to ask. Default: `default_team`.")
_thread = click.option("--thread", help="Continue the thread with this name.")
_files = click.option("--file", "files", type=_FILE, multiple=True, help="Attach a file or image.")


def _run(target: str, **arguments: Any) -> None:
    gc.set_threshold(20_000)  # the default of 700 has imports and bursts collecting all the time
    from bot.cli.runner import run

    run(target, click.get_current_context().meta.get("config"), arguments)


class _Main(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if any(re.search("[\ud800-\udfff]", argument) for argument in args):
            raise click.ClickException("An argument is not valid UTF-8. Check the terminal's encoding.")
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = [command for command in self.commands.values() if not command.hidden]
        for title, in_chat in (("Commands", False), ("Commands that also work in chat, after /crew", True)):
            some = [command for command in shown if (command.name in TABLE.keys() - {"ask"}) == in_chat]
            with formatter.section(title):
                formatter.write_dl([(str(command.name), command.get_short_help_str(90)) for command in some])


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="threadcrew")
@_config
def main() -> None:
    """An agent team for Slack, Discord and the terminal."""


def _command(group: click.Group = main) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: group.command()(_config(function))


@_command()
@_team
@_thread
def chat(**arguments: Any) -> None:
    """Talk to the team in the terminal."""
    _run("chat:chat", **arguments)


@_command()
@_team
@_thread
@_files
@_json
@click.option("--card", is_flag=True, help="Show the run card unfolded.")
@click.argument("text", nargs=-1, required=True)
def ask(text: tuple[str, ...], **arguments: Any) -> None:
    """Ask one question. Exits 0 only when there is an answer."""
    _run("ask:ask", text=" ".join(text), **arguments)


@_command()
@click.option("--port", type=click.IntRange(0, 65535), help="The HTTP API's port. Default: `api.port`.")
def serve(**arguments: Any) -> None:
    """Run each platform that has tokens, the workers and the HTTP API."""
    _run("operate:serve", **arguments)


@_command()
@_json
@click.argument("source")
@click.argument("sql")
def query(**arguments: Any) -> None:
    """Run SQL on a resource or a path, as the analyst would."""
    _run("query:query", **arguments)


@_command()
@_json
@click.argument("source")
@click.argument("text")
def search(**arguments: Any) -> None:
    """Search a resource or a path, as the researcher would."""
    _run("search:search", **arguments)


@_command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a starter set-up, and say how to add the bot to Slack and Discord."""
    from bot.cli.init import init
    from bot.cli.runner import one_line_errors

    with one_line_errors():
        init(folder, click.get_current_context().meta.get("config"))


@_command()
def doctor() -> None:
    """Check every part of the set-up."""
    _run("doctor:doctor")


@_command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(**arguments: Any) -> None:
    """Save the database to a new file. Safe beside a running server."""
    _run("operate:backup", **arguments)


@_command()
@click.argument("url")
def move(**arguments: Any) -> None:
    """Copy a SQLite installation into an empty PostgreSQL database."""
    _run("operate:move", **arguments)


@_command()
@click.option("--yes", is_flag=True, help="Replace the database without asking first.")
@click.argument("words", nargs=-1, required=True, metavar=f"FILE | {TABLE['restore'].arguments}")
def restore(words: tuple[str, ...], yes: bool) -> None:
    """Replace the database with a backup, or make a team's old version live."""
    if len(words) == 1 and not re.fullmatch(r"v?\d+", words[0]):
        _run("operate:restore", file=_FILE(words[0]), yes=yes)
    else:
        _run("table_command:run", text=" ".join(["restore", *words]), thread=None, files=(), channel=None)


@main.group()
@_config
def keys() -> None:
    """Keys for the HTTP API."""


@_command(keys)
@click.option("--team", "teams", multiple=True, help="Limit it to this team. May be repeated.")
@click.option("--per-hour", type=click.IntRange(1, 10**9), help="Default: `limits.turns_per_person_hour`.")
@click.argument("name")
def create(**arguments: Any) -> None:
    """Print a new key. It cannot be shown again."""
    _run("keys:create", **arguments)


@_command(keys)
@click.argument("name")
def rotate(**arguments: Any) -> None:
    """Print a new secret for a key, and end the old one. Its chats and runs stay."""
    _run("keys:rotate", **arguments)


@_command(keys)
@click.argument("name")
def revoke(**arguments: Any) -> None:
    """End a key for good."""
    _run("keys:revoke", **arguments)


@keys.command("list")
@_config
def list_keys() -> None:
    """List the keys, without their secrets."""
    _run("keys:show")


def _from_table(spec: Spec) -> click.Command:
    @click.command(
        spec.name,
        help=spec.summary,
        hidden=not spec.listed,
        context_settings={"ignore_unknown_options": True},
    )
    @_config
    @_thread
    @_files
    @click.option("--channel", metavar="PLATFORM:ID", help="Act as if typed in this channel.")
    @click.argument("words", nargs=-1, metavar=spec.arguments)
    def command(words: tuple[str, ...], **arguments: Any) -> None:
        _run("table_command:run", text=" ".join([spec.name, *words]), **arguments)

    return command


for _spec in TABLE.values():
    if _spec.name not in main.commands:
        main.add_command(_from_table(_spec))
