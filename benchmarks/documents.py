"""The speed and memory of indexing and search, at two sizes.

    python -m benchmarks.documents [DOCUMENTS]

Documents are made up from a seed: four sections of 90 words, drawn by Zipf's law from 50,000. A question is
eight words of one section. Each step runs in a fresh process, so its peak memory is its own.
"""

import asyncio
import itertools
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harnesses.conversation import MemoryConversation
from harnesses.models import Models
from harnesses.report import Report
from harnesses.tools.base import Context, Host

SAMPLE = Path(__file__).parents[1] / "bot" / "sample" / "handbook"
COMMON = ["the", "of", "and", "to", "in", "is", "for", "that", "with", "on"]


def write_documents(folder, count):
    """Gives questions."""
    dice = random.Random(1)
    syllables = [a + b + c for a in "bcdfghlmnprstvw" for b in "aeiou" for c in ("", "", "n", "r", "s", "t")]
    words = COMMON + ["".join(dice.choices(syllables, k=dice.randint(2, 3))) for _ in range(50_000)]
    odds = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    questions = []
    for number in range(count):
        sections = [dice.choices(words, cum_weights=odds, k=90) for _ in range(4)]
        (file := folder / f"part{number % 100}" / f"{number}.md").parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"## {' '.join(s[:3])}\n\n{' '.join(s[3:])}.\n\n" for s in sections))
        questions.append(" ".join(dice.sample(sections[0], 8)))
    return dice.sample(questions, min(count, 300))


def cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


async def session(base, folder, questions):
    """Get ready, then brief an agent on each question."""
    started, used = time.perf_counter(), cpu()
    from harnesses.tools.documents import Documents

    documents = Documents.from_config(
        "docs", {"documents": folder}, Host(base, base / "cache", Models(), len)
    )
    held = await documents.check()
    figures = {"held": held, "ready_s": time.perf_counter() - started, "ready_cpu_s": cpu() - used}
    times, used = [], cpu()
    for question in questions:
        started = time.perf_counter()
        context = Context(MemoryConversation(), Report("run", "team"), "researcher", question, [], 8000)
        assert (await Documents.brief({"docs": documents}, question, context)).sources
        times.append(1000 * (time.perf_counter() - started))
    if times:
        figures["search_cpu_ms"] = 1000 * (cpu() - used) / len(times)
        figures["search_median_ms"] = statistics.median(times)
        figures["search_p95_ms"] = statistics.quantiles(times, n=20)[-1]
    await documents.close()
    figures["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()}


def fresh_process(base, folder, questions=()):
    command = [sys.executable, "-m", __spec__.name, "--session"]
    job = json.dumps([str(base), str(folder), questions])
    return json.loads(
        subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def measure(count):
    with tempfile.TemporaryDirectory() as scratch:
        folder = (base := Path(scratch)) / "documents"
        questions = write_documents(folder, count)
        figures = {"build": fresh_process(base, folder), "restart": fresh_process(base, folder, questions)}
        (folder / "part0" / "0.md").write_text("Changed.")
        figures["one_changed"] = fresh_process(base, folder)
        figures["cache_mb"] = sum(file.stat().st_size for file in (base / "cache").rglob("*")) >> 20
        return figures


def main():
    if sys.argv[1:] == ["--session"]:
        base, folder, questions = json.load(sys.stdin)
        print(json.dumps(asyncio.run(session(Path(base), folder, questions))))
        return
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    with tempfile.TemporaryDirectory() as scratch:
        sample = fresh_process(scratch, SAMPLE, ["How long do customers have to return a tent?"] * 1000)
    print(json.dumps({"sample": sample, count // 10: measure(count // 10), count: measure(count)}, indent=2))


if __name__ == "__main__":
    main()
