"""Query results, kept as JSON in chunks so that any page costs the same and no digit is lost."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import orjson

CHUNK_ROWS = 100

Cell = None | bool | int | Decimal | str
"""A stored value. Dates, NaN and infinities are text; every fraction and huge integer is a Decimal."""

Row = list[Cell]


@dataclass(slots=True)
class Result:
    """What is known of a stored result, apart from its rows."""

    id: str
    columns: list[str]
    total: int
    source: str = ""
    sql: str = ""
    cut: bool = False
    """The query had more rows than may be stored."""


def _exact(value: Any) -> orjson.Fragment:
    if isinstance(value, Decimal):
        return orjson.Fragment(format(value, "f"))
    raise TypeError(f"{type(value).__name__} is not JSON")


def to_json(value: Any) -> bytes:
    """JSON in which a Decimal is a number with all its digits."""
    return orjson.dumps(value, default=_exact)


def pack(rows: Sequence[Sequence[Cell | float]]) -> list[bytes]:
    """Rows as the chunks that a Conversation keeps."""
    return [to_json(rows[start : start + CHUNK_ROWS]) for start in range(0, len(rows), CHUNK_ROWS)]


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) < 19 else Decimal(digits)  # orjson writes 64 bits at most


_decoder = json.JSONDecoder(parse_float=Decimal, parse_int=_integer)


def unpack(chunks: Iterable[bytes]) -> list[Row]:
    return [row for chunk in chunks for row in _decoder.decode(chunk.decode())]


def chunk_span(start: int, count: int) -> range:
    """The numbers of the chunks that hold `count` rows from index `start`."""
    return range(start // CHUNK_ROWS, (start + count + CHUNK_ROWS - 1) // CHUNK_ROWS)


def slice_rows(chunks: Iterable[bytes], start: int, count: int) -> list[Row]:
    """The wanted rows out of the chunks that `chunk_span` named."""
    offset = start % CHUNK_ROWS
    return unpack(chunks)[offset : offset + count]


def cell_text(cell: Cell) -> str:
    """A value as people read it: every digit, no exponent, and nothing for a null."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    return format(cell, "f") if isinstance(cell, Decimal) else str(cell)
