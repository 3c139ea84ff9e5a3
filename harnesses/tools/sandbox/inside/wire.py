"""What the host and the keeper agree on: the folders, and a message as two lengths, some JSON and some bytes."""

import json
import struct
from typing import Any

Json = dict[str, Any]

HEADER = struct.Struct("!II")
MB = 1024 * 1024

WORKSPACE = "/workspace"
OUTPUT = "/output"
HOME = "/home/sandbox"
MEMORY = "/memory"
WRITABLE = (WORKSPACE, OUTPUT, HOME, MEMORY, "/tmp", "/dev/shm")
FONT_CACHE = "/opt/fonts"
SOCKETS = "/run/threadcrew"

MAX_SAVED = 100 * MB
MAX_FILES = 100_000
"""In one writable folder. A file costs the kernel memory even when it is empty."""
MAX_OUTPUT = 10 * MB


def frame(message: Json, data: bytes = b"") -> list[bytes]:
    text = json.dumps(message).encode()
    return [HEADER.pack(len(text), len(data)) + text, data]
