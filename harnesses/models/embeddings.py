"""The requests and replies of `/embeddings`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson

from harnesses.events import Usage
from harnesses.models import counting
from harnesses.models.failures import Failure
from harnesses.models.messages import BYTES_PER_TOKEN

BATCH_TEXTS = 64
BATCH_CHARACTERS = 100_000


@dataclass(slots=True)
class Embeddings:
    vectors: list[list[float]]
    usage: Usage


def batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if batch and (len(batch) == BATCH_TEXTS or size + len(text) > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    if batch:
        yield batch


def parse(data: bytearray, texts: list[str]) -> Embeddings:
    try:
        reply = orjson.loads(data)
        items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
        vectors = [item["embedding"] for item in items]
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise Failure("bad_reply", "it held no embeddings") from error
    alike = all(isinstance(vector, list) and vector and len(vector) == len(vectors[0]) for vector in vectors)
    if len(vectors) != len(texts) or not alike:
        raise Failure("bad_reply", "it did not hold one vector for each text")
    guess = counting.estimated(sum(map(len, texts)) // BYTES_PER_TOKEN, 0)
    return Embeddings(vectors, counting.reported(reply.get("usage")) or guess)
