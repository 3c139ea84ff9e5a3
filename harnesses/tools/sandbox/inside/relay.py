"""Carry connections from the sandbox's own loopback to the host's Unix sockets: its only ways out."""

import os
import socket
import threading
from contextlib import suppress

from .wire import SOCKETS


def start(ports: dict[str, int]) -> None:
    """Listen on each port for the socket of that name, and leave a process behind to serve them."""
    listeners = {name: socket.create_server(("127.0.0.1", port)) for name, port in ports.items()}
    if os.fork():
        return
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    for name, listener in listeners.items():
        threading.Thread(target=_serve, args=(listener, f"{SOCKETS}/{name}")).start()
    threading.Event().wait()


def _serve(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=_join, args=(listener.accept()[0], path)).start()


def _join(client: socket.socket, path: str) -> None:
    with client, socket.socket(socket.AF_UNIX) as host:
        host.connect(path)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        (back := threading.Thread(target=_copy, args=(host, client))).start()
        _copy(client, host)
        back.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):  # either end may hang up at any time
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
