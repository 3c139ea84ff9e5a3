"""`threadcrew init`: a working set-up to start from. It never overwrites a file."""

from pathlib import Path

import click

from adapters.platforms import PLATFORMS, setup
from bot.errors import Refusal
from bot.settings import FILE_NAME, SAMPLE

SETTINGS = """\
# Paths start at this file. Write secrets as ${NAME}, and set them in the environment.
# model: gpt-5-mini   # the default with OPENAI_API_KEY; with no key it is `local`
resources:
  handbook: {documents: ./handbook}   # sample documents: replace them with yours
  sales: {sql: ./data}                # sample data: a file, a folder or a database URL
teams: ./teams
default_team: desk
admins: []                            # such as ["slack:U012ABC", "discord:1234"]
"""


def init(folder: Path, config: Path | None) -> None:
    settings = config or folder / FILE_NAME
    if settings.exists():
        raise Refusal(f"{settings} exists already. Edit it, or run `init` in another folder.")
    starters = [setup(platform).starter() for platform in PLATFORMS]
    samples = [path for path in sorted(SAMPLE.glob("*/*")) if path.is_file()]
    # A folder that is already there is the operator's own, and gets no sample files mixed in.
    theirs = {name for name in ("handbook", "data") if (settings.parent / name).exists()}
    files = {path.relative_to(SAMPLE): path.read_text() for path in samples if path.parent.name not in theirs}
    files |= {Path(name): text for starter in starters for name, text in starter.files.items()}
    files[Path(settings.name)] = "\n".join([SETTINGS, *(starter.settings for starter in starters)])
    for name, text in files.items():
        _write(settings.parent / name, text)
    for platform, starter in zip(PLATFORMS, starters, strict=True):
        click.echo(f"\nFor {platform.title()}:\n{starter.steps.rstrip()}")
    click.echo("\nThen run `threadcrew doctor`, and `threadcrew serve`. `threadcrew chat` works already.")


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        click.echo(f"kept  {path}")
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.") from error
    else:
        click.echo(f"wrote {path}")
