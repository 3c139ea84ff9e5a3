"""A stored result as a CSV file that Excel opens rightly, and in which no cell is a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from harnesses.rows import Cell, cell_text, unpack

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def _field(cell: Cell) -> str:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell_text(cell)


def to_csv(columns: Sequence[str], chunks: Iterable[bytes]) -> bytes:
    """Slow for a large result, so call it in a thread. The byte-order mark tells Excel that it is UTF-8."""
    writer = csv.writer(out := io.StringIO())
    writer.writerow(map(_field, columns))
    for chunk in chunks:
        writer.writerows(map(_field, row) for row in unpack([chunk]))
    return out.getvalue().encode("utf-8-sig")
