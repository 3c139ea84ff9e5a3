"""The child process. It reads one line of orders, and writes `[kind, text]` lines until it is ready."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from harnesses.errors import ConfigError
from harnesses.models.local.weights import prepare

MOST_THREADS = 8
PROMPT_CACHE_MB = 1024
TEMPLATE = Path(__file__).with_name("smollm3.jinja")


def serve(file: Path, window: int, key: str) -> Any:
    import xllamacpp

    options = xllamacpp.CommonParams()
    options.model.path, options.model_alias = str(file), {"local"}
    options.hostnames, options.port, options.api_keys = ["127.0.0.1"], 0, [key]
    options.cors_origins, options.cors_credentials = "http://127.0.0.1", False
    options.ui = options.endpoint_slots = options.warmup = False
    options.n_ctx, options.n_parallel, options.cache_ram_mib = window, 1, PROMPT_CACHE_MB
    options.verbosity = 1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = min(cores, MOST_THREADS)
    with file.open("rb") as opened:
        head = opened.read(128)  # the architecture is the first field
    if b"smollm3" in head:
        options.chat_template = TEMPLATE.read_text(encoding="utf-8")
    try:
        return xllamacpp.Server(options)
    except RuntimeError as error:
        raise ConfigError(
            f"llama.cpp cannot load {file.name}. Check that the file is whole and that it fits in memory."
        ) from error


def _end_with_parent() -> None:
    """Our input closes when the parent ends, even if it is killed."""
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not land among the reports

    def report(kind: str, text: str) -> None:
        print(json.dumps([kind, text]), file=reports, flush=True)

    orders = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_end_with_parent, daemon=True)
    watcher.start()
    try:
        file = prepare(orders["source"] and Path(orders["source"]), lambda line: report("progress", line))
        report("progress", "Loading the local model…")
        server = serve(file, orders["window"], orders["key"])
    except ConfigError as error:
        report("error", str(error))
    except OSError as error:
        report(
            "error", f"The local model cannot be prepared: {error.strerror}. Check the disk and the cache."
        )
    else:
        report("ready", server.listening_address)
        watcher.join()
    os._exit(1)


if __name__ == "__main__":
    main()
