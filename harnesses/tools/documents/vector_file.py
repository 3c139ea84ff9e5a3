"""Passages' vectors on disk: one file that is added to, keyed by each passage's digest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_COPY_ROWS = 4096
_ROUNDING = 1e-5


def unit(vectors: Sequence[Sequence[float]]) -> NDArray[np.float32]:
    matrix = np.array(vectors, np.float32)
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12))


def _keys(digests: Sequence[str]) -> NDArray[np.uint64]:
    return np.array([int(digest, 16) for digest in digests], np.uint64)


class Space:
    """The vectors of some passages. They are mapped from disk, so the system may page them out."""

    def __init__(
        self, records: NDArray[Any], digests: Sequence[str], idle: Sequence[Sequence[float]]
    ) -> None:
        """`idle` are the vectors of questions that have nothing to do with the passages."""
        self._vectors = records["vector"]
        stored = np.array(records["key"])
        self._rows = np.flatnonzero(np.isin(stored, _keys(digests)))
        self._rows = self._rows[np.argsort(stored[self._rows])]
        self._keys = stored[self._rows]
        cosines = (self._vectors @ unit(idle).T)[self._rows]
        self._usual = cosines.mean(axis=1)
        """A bland passage is near to any question."""
        self._chance = np.sort((cosines - self._usual[:, None]).max(axis=0))[-2] + _ROUNDING
        """Not the highest, since one idle question may happen to be on the subject."""

    @property
    def width(self) -> int:
        return int(self._vectors.shape[1])

    def closeness(self, vector: NDArray[np.float32], also: Sequence[str], limit: int) -> dict[str, float]:
        """For the nearest passages and for `also`: 1 for the nearest of all, and 0 for an average one.

        With no `also`, there are none unless some passage is nearer than chance.
        """
        cosines = (self._vectors @ vector)[self._rows]
        if not also and (cosines - self._usual).max() <= self._chance:
            return {}
        best = cosines.max()
        scaled = 1 - (best - cosines) / max(best - cosines.mean(), 1e-6)
        nearest = np.argpartition(-scaled, min(limit, len(scaled) - 1))[:limit]
        places = [*nearest, *np.searchsorted(self._keys, _keys(also))]
        return {f"{self._keys[place]:016x}": max(0.0, float(scaled[place])) for place in places}


class VectorFile:
    """Use it under a lock. Nothing that is mapped is ever overwritten."""

    def __init__(self, path: Path, width: int) -> None:
        self._path = path
        self._record = np.dtype([("key", "<u8"), ("vector", "<f4", (width,))])

    def _count(self) -> int:
        return self._path.stat().st_size // self._record.itemsize if self._path.exists() else 0

    def _records(self) -> NDArray[Any]:
        if not (count := self._count()):
            return np.empty(0, self._record)
        return np.asarray(np.memmap(self._path, self._record, "r", shape=count))

    def missing(self, digests: Sequence[str]) -> list[str]:
        held = np.isin(_keys(digests), self._records()["key"])
        return [digest for digest, known in zip(digests, held, strict=True) if not known]

    def add(self, digests: Sequence[str], vectors: Sequence[Sequence[float]]) -> None:
        records = np.empty(len(digests), self._record)
        records["key"], records["vector"] = _keys(digests), unit(vectors)
        with self._path.open("ab") as file:
            file.truncate(self._count() * self._record.itemsize)  # a crash may have left half a record
            file.write(records.tobytes())

    def space(self, digests: Sequence[str], idle: Sequence[Sequence[float]]) -> Space:
        """Once most of the file is of passages that have gone, it is written again without them."""
        if self._count() > 2 * len(digests):
            records, draft = self._records(), self._path.with_suffix(".draft")
            rows = np.flatnonzero(np.isin(records["key"], _keys(digests)))
            with draft.open("wb") as file:
                for start in range(0, len(rows), _COPY_ROWS):
                    file.write(records[rows[start : start + _COPY_ROWS]].tobytes())
            draft.replace(self._path)
        return Space(self._records(), digests, idle)
