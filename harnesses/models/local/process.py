"""Start, watch and stop the process that serves a local model."""

import asyncio
import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import orjson

from harnesses.errors import ModelError

# The child gets what a download needs, and none of the keys and tokens in our environment.
_PASSED_ON = ("PATH", "HOME", "LANG", "TMPDIR", "TZ", "PYTHONPATH", "LD_LIBRARY_PATH")
_PREFIXES = ("HF_", "XDG_", "SSL_CERT_", "OMP_", "GOMP_")
_PACKAGES = ("xllamacpp", "gguf", "huggingface_hub")


class LocalServer:
    """llama.cpp on loopback, serving the file or folder `source`, or the default model if that is None."""

    def __init__(self, source: Path | None, window: int, progress: Callable[[str], None]) -> None:
        self.key = secrets.token_urlsafe(32)
        self._orders = {"source": source and str(source), "window": window, "key": self.key}
        self._progress = progress
        self._child: asyncio.subprocess.Process | None = None
        self._starting: asyncio.Task[str] | None = None

    async def url(self) -> str:
        """The base URL, once the model is loaded. A server that has died or failed is started again."""
        task = self._starting
        if task is None or (task.done() and (not self._child or self._child.returncode is not None)):
            task = self._starting = asyncio.create_task(self._start())
        # One turn that is stopped must not end a download that others wait for.
        return await asyncio.shield(task)

    async def _start(self) -> str:
        if not all(find_spec(name) for name in _PACKAGES):
            raise ModelError(
                "The local model needs more packages: install `threadcrew[local]`, or set OPENAI_API_KEY.",
                code="not_installed",
            )
        with tempfile.TemporaryFile() as log:
            self._child = child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "harnesses.models.local.main"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                env=_environment(),
                start_new_session=True,
            )
            assert child.stdin and child.stdout
            child.stdin.write(orjson.dumps(self._orders) + b"\n")
            problem = ""
            async for line in child.stdout:
                kind, text = orjson.loads(line)
                if kind == "ready":
                    return f"{text}/v1"
                if kind == "progress":
                    self._progress(text)
                else:
                    problem = text
            status = await child.wait()
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().splitlines()[-5:]
        if not problem:
            for words in last_words:
                self._progress(words)
            problem = (
                f"The local model ended with status {status} as it started. Is there 4 GB of free memory?"
            )
        raise ModelError(problem, code="unavailable")

    async def close(self) -> None:
        task, self._starting = self._starting, None
        if task:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        if self._child:
            if self._child.returncode is None:
                self._child.kill()
            await self._child.wait()


def _environment() -> dict[str, str]:
    # By default a thread spins while it waits for the others, which on a busy machine starves them.
    return {"HF_HUB_DISABLE_TELEMETRY": "1", "GOMP_SPINCOUNT": "2000"} | {
        name: value
        for name, value in os.environ.items()
        if name in _PASSED_ON or name.startswith(_PREFIXES) or name.lower().endswith("_proxy")
    }
