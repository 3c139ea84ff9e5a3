"""Run one job, hold it to its limits, and leave none of its processes behind."""

import os
import select
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from . import jobs
from .wire import MAX_FILES, MAX_OUTPUT, MB, WRITABLE, Json

TICK = 0.02
PAGE = os.sysconf("SC_PAGE_SIZE")


class Printed:
    """The start and the end of what a job printed."""

    def __init__(self, room: int) -> None:
        self.size = 0
        self._half, self._start, self._end = room // 2, b"", b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        free = self._half - len(self._start)
        self._start += data[:free]
        self._end = (self._end + data[free:])[-self._half :]

    def __str__(self) -> str:
        missing = self.size - len(self._start) - len(self._end)
        gap = f"\n[{missing:,} bytes left out]\n".encode() if missing else b""
        return (self._start + gap + self._end).decode(errors="replace")


def run(host: socket.socket, job: Json, limits: Json, room: int) -> Json:
    """What the job printed, its exit code, and which limit, if any, ended it."""
    source, sink = os.pipe()
    if not (pid := os.fork()):
        jobs.become(job, limits, sink)
    printed, ended = Printed(room), os.pidfd_open(pid)
    deadline, next_look, limit = time.monotonic() + limits["seconds"], 0.0, ""
    while not limit:
        ready = select.select([source, ended, host.fileno()], [], [], TICK)[0]
        if ended in ready or host.fileno() in ready:  # the host says halt, or is gone
            break
        if source in ready:
            printed.add(os.read(source, 65536))
        if (now := time.monotonic()) > next_look:
            next_look = now + TICK
            limit = "time" if now > deadline else _passed_limit(printed, limits["memory_mb"] * MB)
    code = _end_all(pid)
    for descriptor in (sink, ended):
        os.close(descriptor)
    with open(source, "rb") as rest:
        printed.add(rest.read())
    return {"printed": str(printed), "code": code, "limit": limit or _full_folder()}


def _end_all(job: int) -> int:
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)  # every process of this sandbox's own namespace, but for the keeper
    code = os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return code


def _passed_limit(printed: Printed, memory: int) -> str:
    if printed.size > MAX_OUTPUT:
        return "output"
    processes = [Path("/proc", name) for name in os.listdir("/proc") if name.isdecimal() and name != "1"]
    # The quick count has a shared page once for each process, so the slow one has the last word.
    if sum(map(_resident, processes)) > memory and sum(map(_share, processes)) > memory:
        return "memory"
    return _full_folder()


def _resident(process: Path) -> int:
    try:
        return int((process / "statm").read_text().split()[1]) * PAGE
    except OSError:  # it has ended
        return 0


def _share(process: Path) -> int:
    try:
        return int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024
    except (OSError, IndexError):
        return _resident(process)


def _full_folder() -> str:
    for folder in WRITABLE:
        space = os.statvfs(folder)
        if not space.f_bavail or space.f_files - space.f_ffree > MAX_FILES:
            return folder
    return ""
