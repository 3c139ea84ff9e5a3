"""Put turns through anything that can take one, checking every answer. Standard library only."""

import asyncio
import json
import statistics
import time
from http.client import HTTPConnection

from benchmarks.turns import workload as w

FIRST_MS, GAP_MS = 300, 5
# Four calls in a row. Each pauses between its chunks: 4 to route, 2 to call a tool, then the two answers.
MODEL_SECONDS = (4 * FIRST_MS + GAP_MS * (3 + 1 + len(w.SPECIALIST_CHUNKS) + len(w.FINAL_CHUNKS) - 2)) / 1000


def control(port, *, paced):
    """Set the mock's pace, and take its counters."""
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request(
        "POST", "/control", json.dumps({"first_ms": FIRST_MS * paced, "gap_ms": GAP_MS * paced})
    )
    counts = json.load(connection.getresponse())
    connection.close()
    return counts


async def _timed(turn, question, start):
    parts, first = [], []

    def emit(text):
        if text and not first:
            first.append(time.perf_counter())
        parts.append(text or "")

    await turn(question, emit)
    assert "".join(parts).strip() == w.FINAL_ANSWER.strip(), f"wrong answer: {''.join(parts)[:200]!r}"
    return first[0] - start, time.perf_counter() - start


async def measure(port, turn, cpu, question, *, at_once=1, rounds=1, paced=True):
    """Turns that start together are timed from that moment, so waiting in a queue counts."""
    control(port, paced=paced)
    times, spent = [], cpu()
    for _ in range(rounds):
        start = time.perf_counter()
        times += await asyncio.gather(*(_timed(turn, w.QUESTIONS[question], start) for _ in range(at_once)))
    spent, counts = cpu() - spent, control(port, paced=False)
    assert not counts.get("bad"), "a request lacked the results that it should carry"
    firsts = sorted(first for first, _ in times)
    return {
        "cpu_ms": spent * 1000 / len(times),
        "first_s": statistics.median(firsts),
        "first_p95_s": firsts[int(len(firsts) * 0.95)],
        "total_s": statistics.median(total for _, total in times),
        "calls": counts["requests"] / len(times),
    }


async def suite(port, turn, cpu, memory, *, lone=True):
    """`lone` is for whatever has documents, or a tool that stands for them."""
    await measure(port, turn, cpu, "pair", rounds=3, paced=False)  # lazy imports, and the first connections
    serial = await measure(port, turn, cpu, "pair", rounds=20, paced=False)
    alone = await measure(port, turn, cpu, "pair", rounds=2)
    question = await measure(port, turn, cpu, "lone", rounds=2) if lone else {}
    burst = await measure(port, turn, cpu, "pair", at_once=200)
    return {
        "serial_cpu_ms": serial["cpu_ms"],
        "burst_cpu_ms": burst["cpu_ms"],
        "burst_first_p95_s": burst["first_p95_s"],
        "burst_peak_mb": memory(),
        "lone_first_s": question.get("first_s"),
        "lone_calls": question.get("calls"),
        "overhead_percent": (alone["total_s"] / MODEL_SECONDS - 1) * 100,
    }
