"""A small memory for what Discord has told us."""

import math
import time
from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

ENTRIES = 10_000


class Recent(Generic[K, V]):
    """Forgets an entry after `seconds`, and the oldest ones when it is full."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._entries: OrderedDict[K, tuple[float, V]] = OrderedDict()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[1] if entry and time.monotonic() - entry[0] < self._seconds else None

    def put(self, key: K, value: V) -> V:
        self._entries[key] = time.monotonic(), value
        self._entries.move_to_end(key)
        while len(self._entries) > ENTRIES or self.get(next(iter(self._entries))) is None:
            self._entries.popitem(last=False)
        return value
