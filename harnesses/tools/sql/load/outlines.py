"""Labels that are written once for a group of rows, as in a pivot table, or merged cells saved as text."""

from collections.abc import Sequence

from harnesses.tools.sql.duck import Connection
from harnesses.tools.sql.load.readings import Reading

_FILLED = "SELECT rowid AS id, last_value(c0 IGNORE NULLS) OVER (ORDER BY rowid) AS label, c1 FROM raw"


def fill_labels(connection: Connection, names: Sequence[str], readings: Sequence[Reading]) -> list[str]:
    """Fill the first column of `raw` down, if the second shows that its rows are groups. Gives the notes."""
    if len(names) < 3 or readings[0].numeric or readings[1].numeric:
        return []
    counts = "SELECT count(*), count(c0), count(c1), arg_min_null(c0, rowid) FROM raw"
    rows, labels, inner, first = connection.execute(counts).fetchall()[0]
    if first is None or inner < rows or not 2 <= labels <= rows * 2 / 3:
        return []
    distinct = (
        f"SELECT count(DISTINCT label), count(DISTINCT c1), count(DISTINCT (label, c1)) FROM ({_FILLED})"
    )
    groups, members, pairs = connection.execute(distinct).fetchall()[0]
    if groups < labels:
        return []
    if members == rows or pairs < rows:
        return [f"Column {names[0]} has empty cells, kept as data, which may stand for the label above them."]
    connection.execute(f"UPDATE raw SET c0 = label FROM ({_FILLED}) filled WHERE raw.rowid = filled.id")
    return [f"Empty cells in column {names[0]} were given the label above them."]
