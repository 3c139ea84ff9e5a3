"""Answer the host's requests, one at a time, until it hangs up."""

import json
import os
import signal
import socket
import sys
from functools import partial

from . import charts, folders, jobs, watch
from .wire import HEADER, Json, frame


def answer(request: Json, data: bytes, host: socket.socket) -> tuple[Json, bytes]:
    match request.pop("op"):
        case "preload":
            charts.preload()
        case "unpack":
            folders.unpack(request["folder"], data)
        case "pack":
            return folders.pack(request["folder"])
        case "collect":
            return folders.collect(**request)
        case "fill":
            folders.fill(**request)
        case "run":
            return watch.run(host, **request), b""
    return {}, b""


def _read(host: socket.socket, size: int) -> bytes:
    """With no buffer, so that whatever comes during a job is still on the socket for the watch to notice."""
    return host.recv(size, socket.MSG_WAITALL) if size else b""


def _send(host: socket.socket, reply: Json, data: bytes) -> None:
    for part in frame(reply, data):
        host.sendall(part)


def main() -> None:
    jobs.set_traceable(False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    host = socket.socket(fileno=int(sys.argv[1]))
    read = partial(_read, host)
    while header := read(HEADER.size):
        text, size = HEADER.unpack(header)
        if (request := json.loads(read(text)))["op"] != "halt":  # that has done its work by arriving
            _send(host, *answer(request, read(size), host))


main()
os._exit(0)  # an orderly exit would spend a while unloading pandas
