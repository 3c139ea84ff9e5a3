"""Bring two sets of changes to one document together."""

from typing import Any

_ABSENT: Any = object()


def merge(base: Any, ours: Any, theirs: Any, field: str = "") -> tuple[Any, list[str]]:
    """The document with both sides' changes, and the fields that both changed. In those, `theirs` wins."""
    if theirs in (base, ours):
        return ours, []
    if ours == base:
        return theirs, []
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs, [field]
    base = base if isinstance(base, dict) else {}
    merged, clashes = {}, []
    for key in theirs | ours:
        was, mine, other = (side.get(key, _ABSENT) for side in (base, ours, theirs))
        value, found = merge(was, mine, other, f"{field}.{key}".lstrip("."))
        clashes += found
        if value is not _ABSENT:
            merged[key] = value
    return merged, clashes
