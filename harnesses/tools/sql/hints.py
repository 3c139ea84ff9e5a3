"""What to add to an SQL error, so that the model's next try is right."""

import difflib
import itertools
import re

from harnesses.tools.sql.mentions import tables_in
from harnesses.tools.sql.schema import Schema, Table

_HINTS = {
    r"read-only": "Sources are read-only. Only scratch tables, which you create, can change.",
    r"disabled by configuration|Permission Error": "Files and URLs cannot be read. Query the listed tables.",
    r"took over|[Oo]ut of [Mm]emory": "Filter or aggregate sooner, and check that every join has its condition.",
    r"GROUP BY clause": "Put each selected column that is not aggregated in GROUP BY.",
    r"[Aa]mbiguous": "Write the column as table.column.",
    r"Overflow in": "Cast one side to DECIMAL(38,4).",
    r"\((?:VARCHAR|text)\)|VARCHAR and|and (?:type )?VARCHAR|Could not convert string": (
        "That column holds text. Look at its values before you cast it."
    ),
    r"strftime|julianday|date_format|to_char|dateadd|getdate|\((?:DATE|TIMESTAMP)\b": (
        "For dates, use EXTRACT(year FROM d), date_trunc('month', d) or d >= DATE '2026-01-31'."
    ),
    r"syntax error": "Quote names with \"double quotes\" and text with 'single quotes'. Use LIMIT, not TOP.",
}
_NO_COLUMN = re.compile(
    r'(?i)column (?:named |with name )?"?(?:\w+\.)?([^"]+?)"?(?: not found| does not exist|\s*$)', re.M
)
_NOT_JOINED = re.compile(r'(?:Referenced table|missing FROM-clause entry for table) "([^"]+)"')
_NO_TABLE = re.compile(r'(?:Table with name|relation) "?([^"]+?)"? does not exist')


def with_hint(error: str, sql: str, schemas: dict[str, Schema]) -> str:
    tables = [table for schema in schemas.values() for table in schema.tables]
    used = [table for found in tables_in(sql, schemas).values() for table in found]
    if missing := _NO_TABLE.search(error):
        names = {table.name.lower(): table.spelling for table in tables}
        close = difflib.get_close_matches(missing[1].lower(), names, 12, 0)
        hint = f"Tables: {', '.join(names[name] for name in close) or 'none yet'}."
    elif missing := _NOT_JOINED.search(error):
        homes = [table for table in tables if table.name.lower() == missing[1].lower() and table not in used]
        hint = _join(homes, used) or "Use the names and aliases that FROM gives."
    elif missing := _NO_COLUMN.search(error):
        hint = " ".join(f"{t.spelling} has {', '.join(c.name for c in t.columns[:40])}." for t in used[:4])
        homes = [t for t in tables if any(c.name.strip('"').lower() == missing[1].lower() for c in t.columns)]
        hint = f"{hint} {_join([table for table in homes if table not in used], used)}".strip()
    else:
        hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, error)), "")
        return f"{error.partition('Candidate functions')[0].strip()}\nHint: {hint}" if hint else error
    return f"{error.splitlines()[0]}\nHint: {hint} Call query again."


def _join(homes: list[Table], used: list[Table]) -> str:
    """How to reach one of `homes` from the tables that the query has."""
    for home, other in itertools.product(homes, used):
        for child, parent in ((other, home), (home, other)):
            for column in child.columns:
                if column.refers.startswith(f"{parent.spelling}."):
                    return f"Add JOIN {home.spelling} ON {child.spelling}.{column.name} = {column.refers}."
    return f"Join {' or '.join(table.spelling for table in homes[:3])}." if homes else ""
