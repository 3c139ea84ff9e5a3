"""How often search finds the paragraph that answers a question of XQuAD.

    python -m benchmarks.retrieval [FILE.json ...] [--embeddings MODEL]

Each paragraph is a file of its own, with a number for its name and no title. Any file in SQuAD's form will do.
With --embeddings, the model is reached through OPENAI_BASE_URL and OPENAI_API_KEY.
XQuAD is by Artetxe, Ruder and Yogatama (CC BY-SA 4.0).
"""

import argparse
import asyncio
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harnesses.models import Models
from harnesses.tools.base import Host
from harnesses.tools.documents import Documents
from harnesses.tools.documents.desk import FLOOR, PASSAGES

XQUAD = Path(__file__).parents[2] / "shared" / "data" / "xquad"


def write_paragraphs(file, folder):
    """Gives each question with the name of its paragraph's file."""
    folder.mkdir()
    articles = json.loads(file.read_text(encoding="utf-8"))["data"]
    questions = []
    for number, paragraph in enumerate(p for article in articles for p in article["paragraphs"]):
        (folder / (name := f"p{number:05}.md")).write_text(paragraph["context"], encoding="utf-8")
        questions += [(asked["question"], name) for asked in paragraph["qas"]]
    return questions


async def measure(file, embeddings=None):
    counts, models = Counter(), Models()
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch)
        questions = write_paragraphs(file, base / "documents")
        host = Host(base, base / "cache", models, lambda line: print(line, file=sys.stderr))
        documents = Documents.from_config("xquad", {"documents": "documents", "embeddings": embeddings}, host)
        try:
            await documents.check()
            for question, name in questions:
                hits = await documents.library.search(question, PASSAGES)
                titles = [hit.passage.title for hit in hits]
                given = [hit.passage.title for hit in hits if hit.score >= FLOOR]
                counts.update(
                    first=name in titles[:1], top5=name in titles, given=name in given, cited=len(given)
                )
            await documents.check()  # raises if the embedding model has dropped out
        finally:
            await documents.close()
            await models.close()
    return {
        "questions": len(questions),
        "first_percent": round(100 * counts["first"] / len(questions), 2),
        "first_five_percent": round(100 * counts["top5"] / len(questions), 2),
        "given_with_the_task_percent": round(100 * counts["given"] / len(questions), 2),
        "passages_given": round(counts["cited"] / len(questions), 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(XQUAD.glob("xquad.*.json")))
    parser.add_argument("--embeddings")
    options = parser.parse_args()
    if not options.files:
        parser.error(f"name a file, since {XQUAD} holds none")
    print(json.dumps({f.stem: asyncio.run(measure(f, options.embeddings)) for f in options.files}, indent=2))


if __name__ == "__main__":
    main()
