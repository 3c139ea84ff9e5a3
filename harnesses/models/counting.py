"""How many tokens a call used."""

from collections.abc import Callable
from typing import Any

from harnesses.events import Usage
from harnesses.models.messages import BYTES_PER_TOKEN
from harnesses.models.providers import CUT_IN_SILENCE
from harnesses.models.stream import Assembler

SMALLEST_WINDOW = 512


def reported(counts: Any) -> Usage | None:
    """The provider's counts, or None if it gave none. Some send zeros to mean that."""
    if not (prompt := _count(counts, "prompt_tokens")):
        return None
    cached = _count(counts.get("prompt_tokens_details"), "cached_tokens")
    # xAI and Gemini bill reasoning as output, but count it only in the total.
    output = max(_count(counts, "completion_tokens"), _count(counts, "total_tokens") - prompt)
    return Usage(prompt, min(prompt, cached or _count(counts, "prompt_cache_hit_tokens")), output)


def estimated(prompt_tokens: int, written: int) -> Usage:
    return Usage(prompt_tokens, 0, -(-written // BYTES_PER_TOKEN), estimated=True)


def cut_to(reply: Assembler, estimate: Callable[[], int]) -> int | None:
    """The window that a server cut the prompt to without saying so: a power of two, filled exactly."""
    if reply.fingerprint not in CUT_IN_SILENCE:
        return None
    seen = _count(reply.usage, "prompt_tokens")
    return seen if seen >= SMALLEST_WINDOW and seen.bit_count() == 1 and estimate() > seen * 0.75 else None


def _count(counts: Any, name: str) -> int:
    value = counts.get(name) if isinstance(counts, dict) else None
    return max(0, int(value)) if isinstance(value, int | float) else 0
