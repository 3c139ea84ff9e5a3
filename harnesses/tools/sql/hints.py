"""What to add to an SQL error, so that the model's next try is right."""

import difflib
import re

from harnesses.tools.sql.mentions import names_in, tables_in
from harnesses.tools.sql.schema import Schema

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
_NO_TABLE = re.compile(r'(?:Table with name|relation) "?([^"]+?)"? does not exist')


def with_hint(error: str, sql: str, schemas: dict[str, Schema]) -> str:
    hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, error)), "")
    tables = [table for schema in schemas.values() for table in schema.tables]
    if missing := _NO_TABLE.search(error):
        names = {table.name.lower(): table.spelling for table in tables}
        close = difflib.get_close_matches(missing[1].lower(), names, 12, 0)
        hint = f"Tables: {', '.join(names[name] for name in close) or 'none yet'}."
    elif missing := _NO_COLUMN.search(error):
        used = [table for found in tables_in(sql, schemas).values() for table in found]
        hint = " ".join(f"{t.spelling} has {', '.join(c.name for c in t.columns[:40])}." for t in used[:4])
        wanted, named = missing[1].lower(), names_in(sql)
        homes = [t for t in tables if any(c.name.strip('"').lower() == wanted for c in t.columns)]
        if others := [table.spelling for table in homes if table.name.lower() not in named][:3]:
            hint += f" {missing[1]} is in {' and '.join(others)}: join that."
    else:
        return f"{error.partition('Candidate functions')[0].strip()}\nHint: {hint}" if hint else error
    return f"{error.splitlines()[0]}\nHint: {hint.strip()}" if hint else error
