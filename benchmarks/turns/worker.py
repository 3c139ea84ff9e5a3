"""Measure one library in a process of its own, and print one JSON line: worker PORT DRIVER[+OPTION...]."""

import asyncio
import importlib
import json
import os
import sys
import time

from benchmarks.processes import peak_mb
from benchmarks.turns import workload as w
from benchmarks.turns.measure import suite

NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


async def main(port, name):
    driver, *options = name.split("+")
    url = f"http://127.0.0.1:{port}/v1"
    os.environ.update(NO_TELEMETRY, OPENAI_BASE_URL=url, OPENAI_API_KEY=w.API_KEY, NO_PROXY="127.0.0.1")
    turn = importlib.import_module(f"benchmarks.turns.drivers.{driver}").build(url, set(options))
    figures = await suite(
        port, turn, time.process_time, lambda: peak_mb(os.getpid()), lone=driver != "engine"
    )
    print(json.dumps(figures), flush=True)
    os._exit(0)  # the drivers leave their clients open


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2]))
