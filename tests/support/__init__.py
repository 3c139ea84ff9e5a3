"""Loopback servers and helpers that tests share."""

import asyncio
import inspect
import os
import shutil
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def need(present, what):
    """Skip on a machine that lacks something, but never in CI."""
    if not present:
        (pytest.fail if os.getenv("CI") else pytest.skip)(f"needs {what}")
    return present


def shared(path):
    """A file of the material that lies beside the project."""
    found = ROOT.parent / "shared" / path
    need(found.exists(), f"../shared/{path}")
    return found


def program(name):
    return need(shutil.which(name), f"the program {name}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


async def until(condition, seconds=30):
    """The first true value of a plain or async function."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)
