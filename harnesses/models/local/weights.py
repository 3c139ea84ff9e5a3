"""Find, download or convert a model's weights, and keep the result in the user's cache."""

import hashlib
import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from harnesses.errors import ConfigError

REPOSITORY = "HuggingFaceTB/SmolLM3-3B"
FILE_NAME = "SmolLM3-3B-Q4_0.gguf"
DOWNLOAD_BYTES = 6_170_000_000
KEPT_BYTES = 1_870_000_000

Progress = Callable[[str], None]


class Meter:
    """Reports each further tenth of some work."""

    def __init__(self, what: str, total: int, progress: Progress) -> None:
        self._what, self._total, self._progress = what, total, progress
        self._done = self._told = 0

    def add(self, amount: int) -> None:
        self._done += amount
        if (tenths := min(10, self._done * 10 // self._total)) > self._told:
            self._told = tenths
            self._progress(f"{self._what}: {tenths * 10}%")


def prepare(source: Path | None, progress: Progress) -> Path:
    """The GGUF file for `source`: itself, a converted folder of safetensors, or the default model."""
    if source and not source.is_dir():
        with source.open("rb") as opened:
            if opened.read(4) != b"GGUF":
                raise ConfigError(f"{source.name} is not a GGUF file. Name one, or a folder of safetensors.")
        return source
    file = user_cache_path("threadcrew") / "models" / (_name_for(source) if source else FILE_NAME)
    if file.exists():
        return file
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress("Waiting for another process that is preparing the local model…")
        lock.acquire()
    try:
        if not file.exists():
            _build(source, file, progress)
    finally:
        lock.release()
    return file


def _name_for(folder: Path) -> str:
    """Changes whenever a file in the folder does."""
    files = sorted((str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in folder.iterdir() if p.is_file())
    return f"{folder.name}-{hashlib.sha256(repr(files).encode()).hexdigest()[:12]}.gguf"


def _build(source: Path | None, file: Path, progress: Progress) -> None:
    from harnesses.models.local.convert import convert

    folder, unfinished = source or file.with_suffix(".download"), file.with_suffix(".part")
    if not source:
        _download(folder, progress)
    size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    convert(folder, unfinished, Meter("Converting the model", size or 1, progress).add)
    unfinished.replace(file)
    if not source:
        shutil.rmtree(folder)


def _download(folder: Path, progress: Progress) -> None:
    import httpx2
    from huggingface_hub import snapshot_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    held = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    needed = DOWNLOAD_BYTES + KEPT_BYTES - held
    if shutil.disk_usage(folder.parent).free < needed:
        raise ConfigError(
            f"The local model needs {needed / 1e9:.1f} GB free in the user's cache. Make room, or set OPENAI_API_KEY."
        )
    progress(
        f"Downloading {REPOSITORY} (Apache-2.0, {DOWNLOAD_BYTES / 1e9:.1f} GB) from Hugging Face. This happens once: "
        f"{KEPT_BYTES / 1e9:.1f} GB stays in {folder.parent}. To use a hosted model instead, set OPENAI_API_KEY."
    )
    meter = Meter("Downloading the model", max(1, DOWNLOAD_BYTES - held), progress)

    class Bar(tqdm):  # type: ignore[misc]
        """The hub keeps three bars. One counts the bytes that were written."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            self._counts = options.get("desc", "").startswith("Reconstructing")
            super().__init__(*arguments, **options | {"file": io.StringIO()})

        def update(self, n: float | None = 1) -> None:
            if self._counts:
                meter.add(int(n or 0))

    try:
        patterns = ["*.json", "*.jinja", "*.safetensors"]
        snapshot_download(REPOSITORY, local_dir=folder, allow_patterns=patterns, tqdm_class=Bar)
    except (OSError, httpx2.HTTPError) as error:
        raise ConfigError(
            f"Cannot download {REPOSITORY} from Hugging Face ({type(error).__name__}). "
            "Check the connection and try again, or set OPENAI_API_KEY."
        ) from error
