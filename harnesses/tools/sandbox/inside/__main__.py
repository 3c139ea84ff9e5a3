"""Answer the host's requests, one at a time, until it hangs up."""

import json
import signal
import socket
import sys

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
            return folders.collect()
        case "clear":
            folders.clear_output()
        case "run":
            return watch.run(host, **request), b""
    return {}, b""


def main() -> None:
    jobs.set_traceable(False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    host = socket.socket(fileno=int(sys.argv[1]))
    requests = host.makefile("rb")
    while header := requests.read(HEADER.size):
        text, size = HEADER.unpack(header)
        for part in frame(*answer(json.loads(requests.read(text)), requests.read(size), host)):
            host.sendall(part)
        del part  # or the next job would start with a whole archive in its memory


main()
