"""Tables as lines of fixed-width text, for a place that has no table of its own."""

import re

from wcwidth import wcswidth

from adapters.markdown import shorten
from adapters.outbound import Table

GAP = "  "
RECORD_RULE = "─" * 20
PADDED_LABEL = 20
REPEATED_LABEL = 40

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
"""Line breaks, other controls, and marks that would turn the rest of the line around."""


def width(text: str) -> int:
    """In columns of a fixed-width font, where CJK and emoji take two."""
    return len(text) if text.isascii() else max(wcswidth(text), 0)


def _cells(row: list[str]) -> list[str]:
    return [_UNSEEN.sub(" ", cell) for cell in row]


def _pad(cell: str, columns: int, *, right: bool = False) -> str:
    room = " " * (columns - width(cell))
    return room + cell if right else cell + room


def align(table: Table, limit: int | None = None) -> list[str] | None:
    """The header, a rule, and a line for each row. None if the lines would be wider than `limit`."""
    header, *rows = (_cells(row) for row in (table.columns, *table.rows))
    widths = [max(1, *map(width, column)) for column in zip(header, *rows, strict=True)]
    if limit is not None and sum(widths) + len(GAP) * (len(widths) - 1) > limit:
        return None
    right = table.numeric or [False] * len(widths)
    return [
        GAP.join(_pad(cell, widths[i], right=right[i]) for i, cell in enumerate(row)).rstrip()
        for row in (header, ["-" * columns for columns in widths], *rows)
    ]


def records(table: Table) -> list[str]:
    """For a table too wide to align: each row as a rule, then a `column: value` line for each cell.

    A long column name is written in full only once.
    """
    names = _cells(table.columns)
    columns = min(max(map(width, names), default=0) + 1, PADDED_LABEL)
    whole = [_pad(f"{name}:", columns) for name in names]
    short = [_pad(f"{shorten(name, REPEATED_LABEL)}:", columns) for name in names]
    return [
        _record(short if number else whole, _cells(row))
        for number, row in enumerate(table.rows or [[""] * len(names)])
    ]


def _record(labels: list[str], row: list[str]) -> str:
    lines = (f"{label} {cell}".rstrip() for label, cell in zip(labels, row, strict=True))
    return "\n".join([RECORD_RULE, *lines])
