"""Threadcrew beside four peers on one workload, in shuffled rounds: python -m benchmarks.turns."""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.turns.service import measure_service, mock_model
from tests.support import ROOT

PEERS = {
    "agno": ["agno==3.3.7", "openai[aiohttp]"],
    "openai_agents": ["openai-agents==0.30.0"],
    "pydantic_ai": ["pydantic-ai-slim[openai]==2.85.0"],
    "deepagents": ["deepagents==0.7.59", "langchain-openai"],
}
# `quiet` leaves specialists unstreamed, which is the quicker way where a peer offers it.
NAMES = [
    "engine",
    "service",
    "agno",
    "agno+aio",
    "openai_agents+quiet",
    "pydantic_ai+quiet",
    "deepagents+quiet",
]


def python_for(name, venvs):
    """Each peer gets an environment of its own, made on first use."""
    if (peer := name.partition("+")[0]) not in PEERS:
        return sys.executable
    python, uv = venvs / peer / "bin" / "python", Path(sys.executable).with_name("uv")
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venvs / peer], check=True)
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *PEERS[peer]], check=True
    )
    return python


def measure(name, port, python):
    if name == "service":
        return asyncio.run(measure_service(port))
    command = [python, "-m", "benchmarks.turns.worker", str(port), name]
    return json.loads(subprocess.check_output(command, cwd=ROOT).splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--venvs", type=Path, default=ROOT / ".venv" / "peers")
    arguments = parser.parse_args()
    pythons = {name: python_for(name, arguments.venvs.absolute()) for name in arguments.only}
    rounds, order = {name: [] for name in pythons}, random.Random(1)
    with mock_model() as port:
        for _ in range(arguments.rounds):
            for name in order.sample(list(pythons), len(pythons)):
                rounds[name].append(measure(name, port, pythons[name]))
                print(name, rounds[name][-1], file=sys.stderr)
    medians = {
        name: {key: round(statistics.median(row[key] for row in rows), 3) for key in rows[0] if rows[0][key]}
        for name, rows in rounds.items()
    }
    print(json.dumps(medians, indent=1))


main()
