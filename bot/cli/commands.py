"""Names, options and help texts. Each command hands over to a function in a sibling module."""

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
    from bot.cli.runner import run

    run(target, click.get_current_context().meta.get("config"), arguments)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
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
