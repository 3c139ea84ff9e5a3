"""Identifiers that sort by the time they were made."""

import secrets
import time

_last = 0


def new_id() -> str:
    """22 hex digits: microseconds, strictly rising within a process, then 32 random bits."""
    global _last
    _last = max(_last + 1, time.time_ns() // 1000)
    return f"{_last:014x}{secrets.token_hex(4)}"
