"""Commands for whoever runs the installation: serve, back up, restore and move."""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from bot import logs, retention, words
from bot.app import open_app, open_database
from bot.cli.runner import progress
from bot.errors import Refusal
from bot.settings import Installation
from storage import copying
from storage.database import Database


@contextmanager
def _alone(db: Database) -> Iterator[None]:
    """A SQLite file has one server. The system drops the lock when its process ends, however it ends."""
    from filelock import FileLock, Timeout

    if not db.is_sqlite:
        yield
        return
    lock = FileLock(f"{Path(db.url.database or '').resolve()}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise Refusal(
            f"Another `threadcrew serve` is using {db.url.database}. Stop it, or use PostgreSQL for more workers."
        ) from error
    try:
        yield
    finally:
        lock.release()


async def serve(install: Installation, port: int | None) -> None:
    from bot.server.serve import Server

    logs.configure("INFO")
    async with open_app(install, progress) as app:
        with _alone(app.store.db):
            await Server(app).run(port)


async def backup(install: Installation, file: Path) -> None:
    async with open_database(install) as db:
        rows = await asyncio.to_thread(copying.backup, db.url, file)
    click.echo(f"Saved {words.plural(rows, 'row')} to {file}.")


async def restore(install: Installation, file: Path, yes: bool) -> None:
    if not yes:
        click.confirm(f"Replace all that this installation has stored with {file}?", abort=True)
    async with open_database(install) as db:
        install.backups.mkdir(mode=0o700, exist_ok=True)
        before = install.backups / f"before-restore-{time.time_ns() // 1000}.db"
        await asyncio.to_thread(copying.backup, db.url, before)
        rows = await asyncio.to_thread(copying.restore, file, db.url)
    await retention.clear_cache(install)
    click.echo(f"Restored {words.plural(rows, 'row')}. What was there before is in {before}.")


async def move(install: Installation, url: str) -> None:
    async with open_database(install) as source, open_database(install, url) as target:
        if not source.is_sqlite or target.is_sqlite:
            raise Refusal(
                "This moves from SQLite to PostgreSQL. Give the new URL, with THREADCREW_DATABASE_URL unset."
            )
        with _alone(source), tempfile.TemporaryDirectory(dir=install.home) as folder:
            await asyncio.to_thread(copying.backup, source.url, copy := Path(folder, "copy.db"))
            rows = await asyncio.to_thread(copying.restore, copy, target.url, moving=True)
    click.echo(f"Moved {words.plural(rows, 'row')}. Now set THREADCREW_DATABASE_URL to that URL, and serve.")
