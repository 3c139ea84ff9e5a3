"""Threadcrew's engine: `harnesses` alone, through its public API."""

from benchmarks.turns import workload as w
from harnesses import Crew


def build(base_url, options):
    crew = Crew(w.team(alpha="lookup", beta="lookup"), {"lookup": w.lookup}, model=w.MODEL)

    async def turn(question, emit):
        async for event in crew.stream(question):
            if event.kind == "partial":
                emit(event.text)

    return turn
