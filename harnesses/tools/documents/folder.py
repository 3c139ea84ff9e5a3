"""Which documents a folder holds now."""

import os
import stat
from typing import NamedTuple

from harnesses.tools.documents.formats import DOCUMENTS

_HIDDEN = (".", "~$", "__MACOSX")  # the second is Office's lock file


class Found(NamedTuple):
    path: str
    size: int
    stamp: str
    """Changes when the file's content or permissions do."""


class Listing(NamedTuple):
    files: dict[str, Found]
    """By name, from the folder down."""
    closed: list[str]
    """Folders within it that could not be listed."""
    looked_at: int


def stamp(path: str) -> str:
    try:
        return _stamp(os.stat(path))
    except OSError:
        return ""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def scan(root: str, cache: str) -> Listing:
    """`root` may be one file. Raises OSError if it cannot be read.

    `cache` is skipped wherever it lies, since it holds files of many threads.
    """
    if not stat.S_ISDIR((status := os.stat(root)).st_mode):
        return Listing(
            {_printable(os.path.basename(root)): Found(root, status.st_size, _stamp(status))}, [], 1
        )
    files, closed, looked_at = {}, [], 0
    ahead, cache = [(os.path.realpath(root), "")], os.path.realpath(cache)
    while ahead:
        folder, prefix = ahead.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            if not prefix:
                raise
            closed.append(prefix)
            continue
        looked_at += len(entries)
        for entry in entries:
            if entry.name.startswith(_HIDDEN) or entry.path == cache:
                continue
            # A linked folder is either outside, or listed under its own name.
            if entry.is_dir(follow_symlinks=False):
                ahead.append((entry.path, f"{prefix}{_printable(entry.name)}/"))
            elif entry.name.lower().endswith(DOCUMENTS) and (found := _file(entry, root)):
                files[prefix + _printable(entry.name)] = found
    return Listing(files, closed, looked_at)


def _file(entry: os.DirEntry[str], root: str) -> Found | None:
    try:
        if not entry.is_file() or (entry.is_symlink() and not _leads_within(entry.path, root)):
            return None
        status = entry.stat()
    except OSError:  # it went away just now, or is a loop of links
        return None
    return Found(entry.path, status.st_size, _stamp(status))


def _leads_within(link: str, root: str) -> bool:
    """Its target is neither outside (`..`) nor hidden. Kubernetes mounts each file as a link into `..data`."""
    steps = os.path.relpath(os.path.realpath(link), os.path.realpath(root)).split(os.sep)
    return not any(step == ".." or (step.startswith(".") and not step.startswith("..")) for step in steps)


def _printable(name: str) -> str:
    return name if name.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
