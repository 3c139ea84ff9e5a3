"""CSV, TSV and their kin."""

import csv
import itertools
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import TextIO

import chardet
import duckdb

from harnesses.tools.sql.load import columns, layout, numbers, totals
from harnesses.tools.sql.load.builder import Builder, identifier
from harnesses.tools.sql.load.readings import CELL, Reading
from harnesses.tools.sql.schema import literal

LARGE_BYTES = 1 << 20
_SEPARATORS = "\t;|,，"
_ONE_COLUMN = "\x1f"
_BLOCK = 1 << 18
_EXCEL_TEXT = re.compile(r'="([^"]*)"')

csv.field_size_limit(16 << 20)


def open_text(path: Path) -> TextIO:
    """The encoding is judged on the first block that is not plain ASCII."""
    with path.open("rb") as file:
        block = next(
            (
                block
                for block in iter(lambda: file.read(_BLOCK), b"")
                if not block.isascii() or b"\0" in block
            ),
            b"",
        )
    if len(block) == _BLOCK and (end := block.rfind(b"\n")) > 0:
        block = block[: end + end % 2]
    found = chardet.detect(block or b" ", encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=_BLOCK)
    if not found["encoding"]:
        raise ValueError("it is not text in a known encoding. Save it as UTF-8")
    return path.open(encoding=found["encoding"])


def load_text(builder: Builder, path: Path) -> None:
    stem = PurePath(builder.file).stem
    with open_text(path) as file:
        head = list(itertools.islice(file, layout.HEAD_ROWS))
        stated = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
        separator = stated[1] if stated else find_separator(head)
        among_others = builder.job.uploaded or len(builder.job.files) > 1
        if among_others and builder.file.lower().endswith(".txt") and not _is_table(head, separator):
            return  # prose, such as a folder's readme
        if not (name := builder.name(identifier(stem), stem)):
            return
        if head and head[0].lstrip().lower().startswith(("<!doctype", "<html", "<?xml", "<table")):
            raise ValueError("it is a web page or XML, not a table of text")
        usual = "." if separator in (",", _ONE_COLUMN) else None
        if not stated and path.stat().st_size > LARGE_BYTES:
            file.seek(0)
            if _load_large(builder, name, file, separator, usual):
                return
        file.seek(0)
        lines = read_lines(file, separator)
        builder.add_sheet(name, itertools.islice(lines, bool(stated), None), usual, stem)


def _widths(head: list[str], separator: str) -> list[int]:
    rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
    return [len(row) for row in rows if "".join(row).strip()]


def find_separator(head: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    lines = [line.strip() for line in head if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(numbers.parse(line) for line in lines[1:]):
        return _ONE_COLUMN
    best, most = _ONE_COLUMN, 0
    for separator in _SEPARATORS:
        widths = _widths(head, separator)
        for _, count in Counter(width for width in widths if width > 1).most_common(1):
            if count > most and (widths[0] > 1 or (count > 1 and 3 * count >= len(widths))):
                best, most = separator, count
    return best


def _is_table(head: list[str], separator: str) -> bool:
    widths = _widths(head, separator)
    if (
        separator == _ONE_COLUMN
        or len(widths) < 2
        or (separator == "," and all(", " in line for line in head[:2]))
    ):
        return False
    width, count = Counter(widths).most_common(1)[0]
    return width > 1 and count >= max(2, 0.6 * len(widths))


def read_lines(file: Iterable[str], separator: str) -> Iterator[layout.Line]:
    """Raises ValueError where a stray quote would swallow the rows after it."""
    taken: list[str] = []

    def tap() -> Iterator[str]:
        for line in file:
            taken.append(line)
            yield line

    reader = csv.reader(tap(), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            if len(taken) > 1 or (row and row[-1].endswith("\n")):
                next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            cells = [cell.strip() for cell in row]
            if '="' in taken[0] or '=""' in taken[0]:
                cells = [text[1] if (text := _EXCEL_TEXT.fullmatch(cell)) else cell for cell in cells]
            yield number, [] if cells == ["\x1a"] else cells
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise ValueError(f"a quote that opens on line {number} is not closed rightly") from error


def _load_large(builder: Builder, name: str, file: TextIO, separator: str, usual: str | None) -> bool:
    """Read a tidy file in one pass of DuckDB, with the types of its first rows checked on every later one.

    False, with nothing made, if any row needs the closer look that `Builder.add_sheet` gives.
    """
    head = list(itertools.islice(read_lines(file, separator), columns.SAMPLE_ROWS))
    found = layout.find(head[: layout.HEAD_ROWS])
    sample = [cells for _, cells in head[found.start :]]
    if not found.header or not all(found.header) or {len(cells) for cells in sample} != {len(found.names)}:
        return False
    cells = list(zip(*sample, strict=True))
    values = [
        columns.Values({}, list) if columns.is_prose(c) else columns.sampled([*filter(None, c)])
        for c in cells
    ]
    readings = columns.decide(values, builder.habits(found.names, usual))
    for reading, column in zip(readings, values, strict=True):
        if reading.note or reading.blanks or (column.shapes and not reading.guard):
            return False
    if (
        not all(map(any, cells))
        or not any(reading.guard for reading in readings)
        or _unproved(readings, values)
    ):
        return False
    for column, reading, given in zip(found.names, readings, cells, strict=True):
        if columns.may_be_serial(column, reading) and len(given[0]) == 5:
            return False
    file.seek(0)
    with (copy := builder.work / "text.csv").open("w", encoding="utf-8") as out:
        for _ in range(head[found.start][0] - 1):
            file.readline()
        shutil.copyfileobj(file, out, _BLOCK)
    read = {column: (f"c{n}", _guarded(readings[n])) for n, column in enumerate(found.names)}
    try:
        builder.add(name, read, found.notes, [PurePath(builder.file).stem], _scan(copy, separator, found))
    except (duckdb.InvalidInputException, duckdb.ConversionException):
        return False
    finally:
        copy.unlink()
    return True


def _unproved(readings: list[Reading], values: list[columns.Values]) -> bool:
    """A column's first rows are all like 1.234 or 01/01/2026, so its reading rests on more than its own cells."""
    return any(
        (
            reading.numeric
            and not reading.decimal
            and any(not value.lstrip("-").isdecimal() for value in column.shapes)
        )
        or ("strptime" in reading.sql and not reading.order)
        for reading, column in zip(readings, values, strict=True)
    )


def _guarded(reading: Reading) -> Reading:
    if not reading.guard:
        padded = f"""{CELL} <> trim({CELL}) OR starts_with({CELL}, '="')"""
        return Reading(sql=f"CASE WHEN {padded} THEN error('untidy') ELSE nfc_normalize({CELL}) END")
    unfit = f"NOT regexp_full_match({CELL}, {literal(reading.guard)})"
    return Reading(
        reading.type, f"CASE WHEN {unfit} THEN error('untidy') ELSE {reading.sql} END", about=reading.about
    )


def _scan(copy: Path, separator: str, found: layout.Layout) -> str:
    """The file's rows, failing at any that may be a total or a footer."""
    names = [f"c{n}" for n in range(len(found.names))]
    declared = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    rows = f"""read_csv({literal(str(copy))}, auto_detect = false, header = false, columns = {{{declared}}},
        delim = {literal(separator)}, quote = '"', escape = '"', strict_mode = true)"""
    odd = f"c0 IS NULL OR coalesce({', '.join(names[1:] or names)}) IS NULL"
    for name, kind in zip(names[: totals.LABEL_COLUMNS], found.kinds, strict=False):
        if kind == "text":
            odd += f" OR regexp_matches({name}, '{totals.LABEL}')"
    return f"(FROM {rows} WHERE CASE WHEN {odd} THEN error('untidy') ELSE true END)"
