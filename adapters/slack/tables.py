"""Tables: cut to Slack's limits, and drawn natively or as aligned text."""

from collections.abc import Iterator

from adapters.markdown import shorten, split_lines, utf16_size
from adapters.monospace import align
from adapters.outbound import Table
from adapters.slack import Json
from adapters.slack.markup import BREAK, escape, literal

MAX_ROWS = 99
"""Slack takes 100, and the header is one."""
MAX_COLUMNS = 20
MAX_SIZE = 9_000
"""Of all cells together. Slack takes 10,000."""
MAX_CELL = 2_000
MAX_HEADER = 100
PAGE_ROWS = 50
WRAP_FROM = 30


def _text_size(text: str) -> int:
    """In the form that takes most room."""
    return utf16_size(escape(text))


def _row_size(row: list[str]) -> int:
    return _text_size("".join(row)) + len(row)


def size(table: Table) -> int:
    return sum(map(_row_size, (table.columns, *table.rows)))


def page_size(table: Table) -> int:
    """As many rows as fit one message, in round numbers."""
    room = MAX_SIZE - _row_size(table.columns)
    usual = sum(map(_row_size, table.rows)) / max(len(table.rows), 1)
    return next((rows for rows in (PAGE_ROWS, 25, 20, 10, 5, 2) if rows * usual * 1.1 <= room), 1)


def split(table: Table) -> list[Table]:
    """Tables that Slack takes. Each has the header, and the last has the caption."""
    pieces = [piece for narrow in _by_columns(table) for piece in _by_rows(narrow)]
    pieces[-1].caption = table.caption
    return pieces


def _by_columns(table: Table) -> Iterator[Table]:
    """Further groups of columns repeat the start of the first column, so that rows can be matched."""
    width = len(table.columns)
    numeric = table.numeric or [False] * width
    for start in range(1, max(width, 2), MAX_COLUMNS - 1):
        end = start + MAX_COLUMNS - 1
        columns, *rows = (
            [row[0] if start == 1 else shorten(row[0], MAX_HEADER), *row[start:end]]
            for row in (table.columns, *table.rows)
        )
        yield Table(columns, rows, numeric[:1] + numeric[start:end])


def _by_rows(table: Table) -> Iterator[Table]:
    header, *rest = _fold(table.columns, MAX_HEADER * MAX_COLUMNS)
    room = MAX_SIZE - _row_size(header)
    rows: list[list[str]] = []
    used = 0
    for row in (*rest, *(part for whole in table.rows for part in _fold(whole, room))):
        if len(rows) == MAX_ROWS or used + _row_size(row) > room:
            yield Table(header, rows, table.numeric)
            rows, used = [], 0
        rows.append(row)
        used += _row_size(row)
    yield Table(header, rows, table.numeric)


def _fold(row: list[str], room: int) -> list[list[str]]:
    """A row that is too large goes on in further rows."""
    total = _row_size(row)
    if total <= room and (total <= MAX_CELL or all(_row_size([cell]) <= MAX_CELL for cell in row)):
        return [row]
    share = min(MAX_CELL, room // len(row)) - 1
    cells = [split_lines(cell, share, _text_size) for cell in row]
    return [[parts[n] if n < len(parts) else "" for parts in cells] for n in range(max(map(len, cells)))]


def table_block(table: Table) -> Json:
    """Slack refuses an empty cell."""
    rows = [table.columns, *table.rows]
    settings = [
        {"align": "right" if numeric else "left", "is_wrapped": any(len(row[n]) > WRAP_FROM for row in rows)}
        for n, numeric in enumerate(table.numeric or [False] * len(table.columns))
    ]
    cells = [
        [{"type": "raw_text", "text": literal(cell) if cell.strip() else BREAK} for cell in row]
        for row in rows
    ]
    return {"type": "table", "rows": cells, "column_settings": settings}


def as_text(table: Table) -> str:
    """Aligned, unless the padding would outweigh the table."""
    lines = align(table, 2 * MAX_SIZE // (len(table.rows) + 2))
    return "\n".join(lines or (" | ".join(row) for row in (table.columns, *table.rows)))
