"""Which tables a query names. For the `From:` line and for hints; nothing is allowed or refused by it."""

import re

from harnesses.tools.sql.schema import Schema, Table

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\w+|[(),.;]""", re.DOTALL)
_STARTS = frozenset(("from", "join", "into", "update", "table", "describe", "summarize", "pivot", "unpivot"))
_ENDS = frozenset(("where", "group", "order", "having", "select", "limit", "set", "values", "window", ";"))


def names_in(sql: str) -> list[str]:
    """In lower case. A qualified name is given whole, and then by its last part."""
    tokens = [token.lower() for token in _TOKEN.findall(sql) if not token.startswith(("--", "/*"))]
    names: list[str] = []
    listing, expected = [False], False
    for at, token in enumerate(tokens):
        if token in _STARTS:
            listing[-1] = expected = True
        elif token in _ENDS:
            listing[-1] = expected = False
        elif token == "(":
            listing.append(False)
        elif token == ")":
            listing, expected = listing[:-1] or [False], False
        elif token == ",":
            expected = listing[-1]
        elif expected and token not in (".", "if", "not", "exists") and tokens[at + 1 : at + 2] != ["."]:
            name = token.strip('"`')
            names += [f"{tokens[at - 2].strip(chr(34))}.{name}", name] if tokens[at - 1] == "." else [name]
            expected = False
    return names


def tables_in(sql: str, schemas: dict[str, Schema]) -> dict[str, list[Table]]:
    """By source. A bare name belongs to the first source that has it."""
    found: dict[str, dict[str, Table]] = {}
    names = iter(names_in(sql))
    for name in names:
        prefix, dot, _ = name.rpartition(".")
        bare = next(names, name) if dot else name
        for source in sorted(schemas, key=lambda source: source.lower() != prefix):
            if table := schemas[source].by_name.get(name) or schemas[source].by_name.get(bare):
                found.setdefault(source, {})[table.name] = table
                break
    return {source: list(tables.values()) for source, tables in found.items()}
