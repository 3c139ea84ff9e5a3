"""Rows that add up other rows. Left in, they would count everything twice."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from harnesses.tools.sql.duck import Connection
from harnesses.tools.sql.load.columns import value_sql
from harnesses.tools.sql.load.layout import shown
from harnesses.tools.sql.load.readings import Reading, kind_of

_WORDS = (
    "(?:grand |sub[- ]?|sous-)?tota(?:l|ls|le|les|al|lt|ux)|sum|summ[ae]|suma|somm[ae]|soma|overall|all$|average|mean|"
    "(?:gesamt|zwischen|end)(?:summe|ergebnis)|gesamt|insgesamt|ergebnis|eindtotaal|i alt|yhteensä|razem|ogółem|"
    "celkem|spolu|összesen|ukupno|kokku|toplam|σύνολο|итого|всего|итог|разом|всього|общо|"
    "[合総總总小][計计]|計|汇总|平均|합계|총계|소계"
)
LABEL = f"(?i)^(?:{_WORDS})(?:[ :：(（]|$)| (?:{_WORDS}):?$|[合総總总小][計计]$"
"""Found in an early cell of a row that may be a total. For Python and DuckDB alike."""
LABEL_COLUMNS = 3
_MEANS = "average|mean|平均"
_SURE = re.compile(f"(?i)(?:{_WORDS}) ?[:：]?")

Plan = Callable[[str], list[Reading]]
"""Gives the readings of a table, with any WHERE."""


def drop_totals(connection: Connection, size: int, plan: Plan) -> tuple[list[Reading], list[str]]:
    """Delete the totals from `raw`, whose columns are c0, c1 and so on. Gives its readings, and the notes.

    A label is not enough, since Total is also a company: the row's figures must add up.
    """
    columns = [f"c{n}" for n in range(size)]
    places = [f"coalesce({', '.join(columns)})", *columns[1:LABEL_COLUMNS]]
    matches = " OR ".join(f"regexp_matches({place}, '{LABEL}')" for place in places)
    suspect = f"coalesce({matches}, false)"
    if (last := _unlabelled(connection)) is not None:
        suspect = f"({suspect} OR rowid = {last})"
    found = connection.execute(f"SELECT rowid, * FROM raw WHERE {suspect} ORDER BY rowid").fetchall()
    if not found:
        return plan("raw"), []
    readings = plan(f"raw WHERE NOT {suspect}")
    adding = _adding_up(connection, suspect, readings)
    groups: dict[str, list[tuple[int, list[str], bool]]] = defaultdict(list)
    for id, *row in found:
        cells = [cell or "" for cell in row]
        column, label = next(((n, cell) for n, cell in enumerate(cells) if re.search(LABEL, cell)), (0, ""))
        sure = bool(_SURE.fullmatch(label))
        sums, means, stated = adding.get(id, (0, 0, 0))
        agreed = means if re.search(f"(?i){_MEANS}", label) else sums
        needed = 1 if sure else (stated + 1) // 2 if label else stated
        misplaced = bool(label) and readings[column].type != "VARCHAR"
        groups[label if sure else ""].append((id, cells, misplaced or agreed >= max(needed, 1)))
    totals, doubtful = dict[int, list[str]](), []
    for label, group in groups.items():
        by_chance = 3 * sum(adds for _, _, adds in group) < 2 * len(group)
        totals |= {id: cells for id, cells, adds in group if adds and not by_chance}
        doubtful += [cells for id, cells, _ in group if label and id not in totals]
    connection.execute("DELETE FROM raw WHERE rowid IN (SELECT unnest(?::BIGINT[]))", [list(totals)])
    return readings if len(totals) == len(found) else plan("raw"), _notes(list(totals.values()), doubtful)


def _notes(totals: Sequence[list[str]], doubtful: Sequence[list[str]]) -> list[str]:
    notes = []
    if totals:
        count = "1 row of totals:" if len(totals) == 1 else f"{len(totals)} rows of totals, such as"
        notes.append(f"Skipped {count} {shown(totals[-1])}.")
    if doubtful:
        notes.append(f"Kept {shown(doubtful[-1])} as data: it is not the total of the other rows.")
    return notes


def _unlabelled(connection: Connection) -> int | None:
    """The last row, if it holds only numbers where the rows before it also hold names or dates."""
    rows = connection.execute("SELECT rowid, * FROM raw ORDER BY rowid DESC LIMIT 3").fetchall()
    kinds = [{kind_of(cell or "") for cell in cells} - {"empty"} for _, *cells in rows]
    if (
        len(rows) == 3
        and rows[0][1] is None
        and kinds[0] == {"number"}
        and all(earlier - {"number"} for earlier in kinds[1:])
    ):
        return int(rows[0][0])
    return None


def _adding_up(connection: Connection, suspect: str, readings: list[Reading]) -> dict[int, list[int]]:
    """By suspect row: how many of its figures are the sum of the others, how many their mean, and how many it has.

    The others are the rows since the last suspect, those up to the next, those above it, or all.
    """
    values = [f"try({value_sql(r, f'c{n}')})::DOUBLE" for n, r in enumerate(readings) if r.numeric][:20]
    if not values:
        return {}
    windows = ("PARTITION BY later", "PARTITION BY earlier", "ORDER BY id", "")

    def agreeing(function: str) -> str:
        each = "abs({0}(v{1}) FILTER (NOT suspect) OVER ({2}) - v{1}) < abs(v{1}) / 1000"
        close = (
            " OR ".join(each.format(function, n, window) for window in windows) for n in range(len(values))
        )
        return " + ".join(f"coalesce({test}, false)::INT" for test in close)

    stated = " + ".join(f"coalesce(v{n} <> 0, false)::INT" for n in range(len(values)))
    found = connection.execute(
        f"""SELECT id, {agreeing("sum")}, {agreeing("avg")}, {stated} FROM (
            SELECT *, sum(suspect::INT) OVER (ORDER BY id) AS earlier,
                sum(suspect::INT) OVER (ORDER BY id DESC) AS later
            FROM (SELECT rowid AS id, {suspect} AS suspect,
                {", ".join(f"{value} AS v{n}" for n, value in enumerate(values))} FROM raw)
        ) QUALIFY suspect"""
    ).fetchall()
    return {id: counts for id, *counts in found}
