"""A driver's rows as stored chunks, with no digit lost and none made up."""

import datetime as dt
import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from harnesses.rows import CHUNK_ROWS, Cell, to_json
from harnesses.tools.sql.jobs import Rows

MAX_ROWS = 100_000
MAX_BYTES = 32 << 20
_BATCH = 20 * CHUNK_ROWS
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d) ([\d:.]+)([+-]\d\d)?(:[\d:]+)?")


def fraction(value: float) -> Cell:
    """A double holds 15 decimal digits for certain. The rest is noise, as in 523.0600000000003."""
    if not math.isfinite(value):
        return str(Decimal(value))
    return Decimal(f"{value:.15g}" if abs(value) < 1e13 else repr(value).removesuffix(".0"))


def iso_stamp(text: str) -> str:
    """A timestamp as DuckDB and PostgreSQL print it, in ISO 8601."""
    if not (parts := _STAMP.fullmatch(text)):
        return text
    day, time, hours, minutes = parts.groups()
    return f"{day}T{time}{hours}{minutes or ':00'}" if hours else f"{day}T{time}"


def _nested(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _nested(inner) for key, inner in value.items()}
    return [_nested(inner) for inner in value] if isinstance(value, list | tuple) else cell(value)


def cell(value: Any) -> Cell:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return value if -(1 << 63) <= value < 1 << 63 else Decimal(value)
    if isinstance(value, Decimal):
        return value if value.is_finite() else str(value)
    if isinstance(value, float):
        return fraction(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return "\\x" + value.hex()
    if isinstance(value, dict | list | tuple):
        return to_json(_nested(value)).decode()
    return str(value)


def collect(
    columns: list[str],
    fetch: Callable[[int], Sequence[Sequence[Any]]],
    convert: Sequence[Callable[[Any], Cell]] | None = None,
) -> Rows:
    """Fetch until the rows end or a limit is reached. `convert` has a function for each column."""
    convert = convert or [cell] * len(columns)
    rows, size = Rows(columns), 0
    while batch := fetch(_BATCH):
        for start in range(0, len(batch), CHUNK_ROWS):
            some = batch[start : start + CHUNK_ROWS]
            chunk = to_json(
                [
                    [None if v is None else make(v) for make, v in zip(convert, row, strict=True)]
                    for row in some
                ]
            )
            size += len(chunk)
            if size > MAX_BYTES and not rows.total:
                raise ValueError(
                    f"The first rows alone are over {MAX_BYTES >> 20} MB. Select shorter values."
                )
            if size > MAX_BYTES or rows.total >= MAX_ROWS:
                rows.cut = True
                return rows
            rows.chunks.append(chunk)
            rows.total += len(some)
        if len(batch) < _BATCH:
            break
    return rows
