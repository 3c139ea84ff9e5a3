"""Folders into and out of the sandbox as bytes, so that the host never follows a path that code has made."""

import io
import os
import shutil
import stat
import tarfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from .wire import MAX_SAVED, MB, Json

REBUILT = {"__pycache__", "node_modules", ".venv", ".cache", ".npm", ".pytest_cache"}
"""Folders that are large, and that a command can make again. They are neither saved nor sent."""

TICK_NS = 10_000_000

Stamps = dict[str, tuple[int, int, int]]
_known: dict[str, Stamps] = {}


def _walk(folder: str, skip: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
    """Files, folders and links, each made readable first."""
    os.chmod(folder, 0o755)
    waiting = [folder]
    while waiting:
        for entry in sorted(os.scandir(waiting.pop()), key=lambda entry: entry.name):
            mode = entry.stat(follow_symlinks=False).st_mode
            if skip(entry.name) or not (stat.S_ISDIR(mode) or stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                continue
            if mode & (needed := 0o700 if stat.S_ISDIR(mode) else 0o400) != needed:
                os.chmod(entry.path, mode | needed)
            if stat.S_ISDIR(mode):
                waiting.append(entry.path)
            yield entry.path[len(folder) + 1 :], os.lstat(entry.path)


def _stamps(folder: str, skip: Callable[[str], bool] = REBUILT.__contains__) -> Stamps:
    found = {name: (about.st_mode, about.st_size, about.st_ctime_ns) for name, about in _walk(folder, skip)}
    # File times may move in ticks of 10 ms. Wait out the newest, or a change within it would go unseen.
    newest = max((changed for _, _, changed in found.values()), default=0)
    time.sleep(min(TICK_NS, max(0, newest + TICK_NS - time.time_ns())) / 1e9)
    return found


def unpack(folder: str, data: bytes) -> None:
    # A secret masked in a file's name spoils that file's header, which must not hide the files after it.
    with tarfile.open(fileobj=io.BytesIO(data), ignore_zeros=True) as archive:
        archive.extraction_filter = lambda member, _: member  # it can reach only this sandbox
        archive.extractall(folder)
    _known[folder] = _stamps(folder)


def pack(folder: str) -> tuple[Json, bytes]:
    """The folder as a tar archive, or no bytes if nothing has changed."""
    try:
        now, before = _stamps(folder), _known.get(folder, {})
    except OSError as error:
        return {"problem": f"cannot be read ({error.strerror})"}, b""
    if now == before:
        return {}, b""
    if sum(size + 1024 for _, size, _ in now.values()) > MAX_SAVED:
        return {"problem": f"holds over {MAX_SAVED // MB} MB"}, b""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name in now:
            archive.add(f"{folder}/{name}", name, recursive=False)
    _known[folder] = now
    changed = [name for name, stamp in now.items() if stat.S_ISREG(stamp[0]) and stamp != before.get(name)]
    return {"changed": [_printable(name) for name in changed[:10]]}, data.getvalue()


def _shown(folder: str) -> Stamps:
    found = _stamps(folder, lambda name: name.startswith(".") or name in REBUILT)
    return {name: stamp for name, stamp in found.items() if stat.S_ISREG(stamp[0])}


def collect(folder: str) -> tuple[Json, bytes]:
    """The folder's new and changed files, end to end, and the names of those that are gone."""
    now = _shown(folder)
    if sum(size for _, size, _ in now.values()) > MAX_SAVED:  # a file with holes is larger than its folder
        return {"problem": f"holds over {MAX_SAVED // MB} MB"}, b""
    before, _known[folder] = _known.get(folder, {}), now
    new = sorted((name for name in now if now[name] != before.get(name)), key=lambda name: now[name][2])
    data = io.BytesIO()
    for name in new:
        with open(f"{folder}/{name}", "rb") as file:
            shutil.copyfileobj(file, data)
    files = [(_printable(name), now[name][1]) for name in new]
    return {"files": files, "gone": [_printable(name) for name in before if name not in now]}, data.getvalue()


def fill(folder: str, folders: list[str], texts: dict[str, str]) -> None:
    """Leave only these in the folder. They do not count as new."""
    for name, about in list(_walk(folder, lambda _: False)):
        if "/" not in name:
            (shutil.rmtree if stat.S_ISDIR(about.st_mode) else os.unlink)(f"{folder}/{name}")
    for name in folders:
        os.mkdir(f"{folder}/{name}")
    for name, text in texts.items():
        with suppress(OSError):  # a name that no file can have, such as `a/b` beside a file `a`
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text.encode())
    _known[folder] = _shown(folder)


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "_" for character in name)
