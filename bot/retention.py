"""What is deleted, and when: by age, and on request. The disk cache goes with it."""

import asyncio
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from bot.app import App
from bot.settings import Installation

DAY = 86400
STOP_SECONDS = 5


def _remove(folders: Iterable[Path]) -> None:
    for folder in folders:
        if folder.exists():
            shutil.rmtree(folder)


def _idle(root: Path, before: float) -> Iterable[Path]:
    for folder in root.glob("*"):
        if all(path.lstat().st_mtime < before for path in (folder, *folder.rglob("*"))):
            yield folder


async def expire(app: App) -> None:
    kept, now = app.settings.retention, time.time()
    await app.store.erasure.expire_results(now - kept.results_days * DAY)
    await app.store.erasure.expire_runs(now - kept.runs_days * DAY)


async def expire_cache(install: Installation) -> None:
    """Each worker has a cache of its own, and may not have been the one that was told to forget."""
    for root in (install.cache / "private", install.cache / "files"):
        await asyncio.to_thread(_remove, _idle(root, time.time() - DAY))


async def clear_cache(install: Installation) -> None:
    await asyncio.to_thread(_remove, [install.cache / "private"])


async def forget(app: App, scope: str, id: str) -> int:
    """Erase what is kept of a `person` or a `channel`, and give the number of runs."""
    store = app.store
    for run in await store.runs.open_of(scope, id):
        await app.turns.stop(run)
    deadline = time.monotonic() + STOP_SECONDS
    while await store.runs.open_of(scope, id) and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    runs, owners = await store.erasure.forget(scope, id)
    await asyncio.to_thread(_remove, map(app.resources.host.private, owners))
    return runs
