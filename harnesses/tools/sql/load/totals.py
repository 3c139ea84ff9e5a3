"""Rows that add up other rows. Left in, they would count everything twice."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from harnesses.tools.sql.duck import Connection
from harnesses.tools.sql.load.columns import value_sql
from harnesses.tools.sql.load.layout import shown
from harnesses.tools.sql.load.readings import Reading, kind_of

_WORDS = (
    "(?:grand |sub[- ]?|sous-)?tota(?:l|ls|le|les|al|lt|ux)|sum|summ[ae]|suma|somm[ae]|soma|"
    "overall|all(?: [a-z]+s)?$|world$|average|mean|(?:closing|ending) balance|(?:end|schluss)saldo|"
    "(?:gesamt|zwischen|end)(?:summe|ergebnis|betrag)|gesamt|insgesamt|ergebnis|eindtotaal|i alt|yhteensä|razem|ogółem|"
    "celkem|spolu|összesen|ukupno|kokku|toplam|σύνολο|итого|всего|итог|разом|всього|общо|"
    "[合総總总小][ \u3000]*[計计]|計|汇总|平均|합계|총계|소계"
)
LABEL = f"(?i)^[-*=> ]*(?:{_WORDS})(?:[ :：(（*¹²]|$)| (?:{_WORDS}):?$|[合総總总小][計计]$"
"""Found in an early cell of a row that may be a total. For Python and DuckDB alike."""
LABEL_COLUMNS = 3
_MEANS = "average|mean|平均"
_SURE = re.compile(f"(?i)[-*=> ]*(?:{_WORDS})[-*=< :：¹²]*")
_LOOK_BACK = 60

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
    if bare := _unlabelled(connection, columns):
        suspect = f"({suspect} OR {bare})"
    found = connection.execute(f"SELECT rowid, * FROM raw WHERE {suspect} ORDER BY rowid").fetchall()
    if not found:
        return plan("raw"), []
    readings = plan(f"raw WHERE NOT {suspect}")
    labels = {id: _label(row) for id, *row in found}
    adding = _adding_up(connection, suspect, readings, {id: label for id, (_, label) in labels.items()})
    groups: dict[tuple[bool, str], list[tuple[int, list[str], bool]]] = defaultdict(list)
    for id, *row in found:
        cells = [cell or "" for cell in row]
        column, label = labels[id]
        sure = bool(_SURE.fullmatch(label))
        misplaced = bool(label) and readings[column].type != "VARCHAR"
        kind = (sure, label if sure else "labelled" if label else "last" if id == found[-1][0] else "bare")
        groups[kind].append((id, cells, misplaced or id in adding))
    totals, doubtful = dict[int, list[str]](), []
    for (sure, _), group in groups.items():
        by_chance = 3 * sum(adds for _, _, adds in group) < 2 * len(group)
        totals |= {id: cells for id, cells, adds in group if adds and not by_chance}
        doubtful += [cells for id, cells, _ in group if sure and id not in totals]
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


def _label(cells: Sequence[str | None]) -> tuple[int, str]:
    return next(((n, cell) for n, cell in enumerate(cells) if cell and re.search(LABEL, cell)), (0, ""))


def _unlabelled(connection: Connection, columns: list[str]) -> str:
    """SQL for rows of only figures, if the last row is one where most rows also hold names or dates."""
    rows = connection.execute("FROM raw ORDER BY rowid DESC LIMIT 12").fetchall()
    kinds = [{kind_of(cell or "") for cell in cells} - {"empty"} for cells in rows]
    named = [cells for cells, found in zip(rows, kinds, strict=True) if found - {"number"}]
    if len(named) < 2 or rows[0][0] is not None or kinds[0] != {"number"}:
        return ""
    words = [n for n, cell in enumerate(named[0]) if kind_of(cell or "") in ("text", "date")]
    return f"coalesce({', '.join(columns[n] for n in [0, *words])}) IS NULL"


@dataclass(slots=True)
class _Sums:
    """Of some rows, by column: the sum and the count of their figures."""

    values: list[float]
    counts: list[int]

    def plus(self, other: "_Sums", sign: int = 1) -> "_Sums":
        return _Sums(
            [a + sign * b for a, b in zip(self.values, other.values, strict=True)],
            [a + sign * b for a, b in zip(self.counts, other.counts, strict=True)],
        )


@dataclass(slots=True)
class _Suspect:
    id: int
    label: str
    own: _Sums
    units: list[float]
    """By column: the value of its last decimal place."""

    def sums_up(self, rows: _Sums) -> bool:
        sure, mean = bool(_SURE.fullmatch(self.label)), bool(re.search(f"(?i){_MEANS}", self.label))
        agreed = stated = 0
        for own, total, count, unit in zip(
            self.own.values, rows.values, rows.counts, self.units, strict=True
        ):
            if own:
                # A sheet adds its figures before it rounds them: 33, 33 and 33 make 100.
                rounding = min(unit * (count + 1) / 2, abs(own) / 50) if sure else 0
                slack = max(abs(own) / 1000, rounding) if self.label else unit / 2
                agreed += count > 0 and abs((total / count if mean else total) - own) < slack * (1 + 1e-9)
                stated += 1
        if not stated:
            return (
                sure and any(self.own.counts) and max(rows.counts) > 1 and max(map(abs, rows.values)) < 1e-6
            )
        return agreed >= (1 if sure else (stated + 1) // 2 if self.label else stated)


def _adding_up(
    connection: Connection, suspect: str, readings: list[Reading], labels: dict[int, str]
) -> set[int]:
    """The suspect rows that sum up rows just above them, rows just below them, or all rows."""
    numeric = [(n, reading) for n, reading in enumerate(readings) if reading.numeric][:20]
    if not numeric:
        return set()
    values = ", ".join(f"try({value_sql(reading, f'c{n}')})::DOUBLE AS v{n}" for n, reading in numeric)
    sums = ", ".join(f"coalesce(fsum(v{n}), 0)" for n, _ in numeric)
    counts = ", ".join(f"count(v{n})" for n, _ in numeric)
    found = connection.execute(
        f"""SELECT min(id), [{sums}], [{counts}] FROM (
            SELECT *, sum(suspect::INT) OVER (ORDER BY id) AS earlier
            FROM (SELECT rowid AS id, {suspect} AS suspect, {values} FROM raw)
        ) GROUP BY earlier, suspect ORDER BY 1"""
    ).fetchall()
    units = [10.0 ** -_places(reading) for _, reading in numeric]
    runs = [
        _Suspect(id, labels[id], _Sums(*run), units) if id in labels else _Sums(*run) for id, *run in found
    ]
    nothing = _Sums([0.0] * len(units), [0] * len(units))
    suspects = [run for run in runs if isinstance(run, _Suspect)]
    whole = reduce(_Sums.plus, (run for run in runs if isinstance(run, _Sums)), nothing)
    adding = {run.id for run in suspects if run.sums_up(whole)}
    adding |= {*_closing(runs, nothing), *_closing(runs[::-1], nothing)}
    if (last := suspects[-1]).id not in adding:  # the other suspects may be data, and so part of it
        kept = (run.own for run in suspects[:-1] if run.id not in adding)
        every = (run.own for run in suspects[:-1])
        if any(last.sums_up(reduce(_Sums.plus, more, whole)) for more in (kept, every)):
            adding.add(last.id)
    return adding


def _places(reading: Reading) -> int:
    places = re.search(r",(\d+)\)", reading.type)
    return int(places[1]) if places else 6 * (reading.type == "DOUBLE")


def _closing(runs: Sequence[_Sums | _Suspect], nothing: _Sums) -> Iterator[int]:
    """Those that sum up the rows since the start or since an earlier suspect. Groups nest, so starts are a stack."""
    so_far, starts = nothing, [nothing]
    for run in runs:
        if isinstance(run, _Sums):
            so_far = so_far.plus(run)
            continue
        depth = _LOOK_BACK if run.label else 3
        tried = [*range(len(starts) - 1, max(len(starts) - depth, 0), -1), 0]
        start = next((at for at in tried if run.sums_up(so_far.plus(starts[at], -1))), None)
        if start is not None:
            del starts[start + 1 :]
            yield run.id
        starts.append(so_far)
