"""An agent's way to its allowed hosts: tinyproxy, for one turn, behind a Unix socket."""

import asyncio
import shutil
import socket
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from harnesses.coding.options import HOST
from harnesses.errors import ConfigError

CONNECTIONS = 64
START_SECONDS = 30


def find_tinyproxy() -> str:
    if not (found := shutil.which("tinyproxy")):
        raise ConfigError(
            "A coding agent's `hosts` need tinyproxy: `apt install tinyproxy-bin`, or set `hosts: []`."
        )
    return found


def patterns(hosts: Sequence[str]) -> list[str]:
    """tinyproxy matches `host:port` for a tunnel, and the whole URL for plain HTTP. No port means 443 and 80."""
    lines = []
    for host in filter(None, map(HOST.fullmatch, hosts)):
        name = (r"([a-z0-9-]+\.)+" if host["wild"] else "") + host["name"].replace(".", r"\.")
        plain = "(:80)?" if host["port"] in (None, "80") else f":{host['port']}"
        lines += [f"^{name}:{host['port'] or 443}$", f"^http://{name}{plain}(/|$)"]
    return lines


def _configure(folder: Path, hosts: Sequence[str]) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
    (folder / "allowed").write_text("\n".join(patterns(hosts)) + "\n")
    settings = [f"Port {port}", "Listen 127.0.0.1", f"MaxClients {CONNECTIONS}", "LogLevel Critical"]
    settings += [f'Filter "{folder}/allowed"', "FilterDefaultDeny Yes", "FilterURLs On", "FilterExtended On"]
    (folder / "settings").write_text("\n".join([*settings, "DisableViaHeader Yes", ""]))
    return port


@asynccontextmanager
async def proxy(path: Path, hosts: Sequence[str]) -> AsyncIterator[None]:
    """Serve at the socket `path` until the block ends."""
    with tempfile.TemporaryDirectory() as folder:
        port, quiet = _configure(Path(folder), hosts), asyncio.subprocess.DEVNULL
        command = [
            "/usr/bin/setpriv",
            "--pdeathsig",
            "KILL",
            find_tinyproxy(),
            "-d",
            "-c",
            f"{folder}/settings",
        ]
        process = await asyncio.create_subprocess_exec(
            *command, env={}, stdin=quiet, stdout=quiet, stderr=quiet
        )
        try:
            await _started(process, port)
            server = await asyncio.start_unix_server(_Bridge(port).carry, path)
            await asyncio.to_thread(path.chmod, 0o666)
            try:
                yield
            finally:
                server.close()
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()


async def _started(process: asyncio.subprocess.Process, port: int) -> None:
    for _ in range(START_SECONDS * 100):
        if process.returncode is not None:
            break
        with suppress(ConnectionRefusedError):
            (await asyncio.open_connection("127.0.0.1", port))[1].close()
            return
        await asyncio.sleep(0.01)
    raise ConfigError("tinyproxy did not start, so the coding agent was not run.")


class _Bridge:
    """tinyproxy listens on TCP alone."""

    def __init__(self, port: int) -> None:
        self._port, self._open = port, 0

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open += 1
        try:
            if self._open <= CONNECTIONS:
                with suppress(OSError):  # the turn is over
                    from_proxy, to_proxy = await asyncio.open_connection("127.0.0.1", self._port)
                    await asyncio.gather(_copy(reader, to_proxy), _copy(from_proxy, writer))
        finally:
            self._open -= 1
            writer.close()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):  # either end may hang up at any time
        while (data := await reader.read(65536)) and not writer.is_closing():
            writer.write(data)
            await writer.drain()
    writer.close()
