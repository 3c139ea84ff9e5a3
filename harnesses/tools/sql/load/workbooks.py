"""Excel and OpenDocument workbooks: a table for each sheet."""

import datetime as dt
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from harnesses.rows import cell_text
from harnesses.tools.sql.cells import fraction
from harnesses.tools.sql.load.builder import Builder, identifier
from harnesses.tools.sql.load.layout import Line

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged cell's first and last corner."""
_NO_RESULT = re.compile(rb'<c r="\w+"(?: s="\d+")?(?: t="n")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def load_workbook(builder: Builder, path: Path) -> None:
    stem = PurePath(builder.file).stem
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            hidden = {sheet.name for sheet in listed if sheet.visible != SheetVisibleEnum.Visible}
            names = [sheet.name for sheet in listed]
            sheets = [(sheet, merges) for sheet, merges in _sheets(book, names, path) if sheet.height]
    except PasswordError as error:
        raise ValueError("it has a password. Save a copy without one") from error
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValueError(f"it is not a whole workbook ({error})") from error
    if _lacks_results(path):
        builder.schema.problems.append(
            f"{builder.file} has formulas with no saved result, which were read as empty. "
            "Open it in a spreadsheet and save it again."
        )
    if not sheets:
        raise ValueError("it is empty")
    for sheet, merges in sheets:
        wanted, aliases = (
            (f"{stem}_{sheet.name}", [sheet.name, identifier(sheet.name)]) if sheets[1:] else (stem, [stem])
        )
        if name := builder.name(identifier(wanted), *aliases):
            with builder.reading(f"Sheet {sheet.name} of {builder.file}"):
                start = len(builder.schema.tables)
                builder.add_sheet(name, _lines(sheet, merges), "", *dict.fromkeys(aliases))
                for table in builder.schema.tables[start:] if sheet.name in hidden else ():
                    table.about = "; ".join(filter(None, (table.about, "a hidden sheet")))
                    table.notes.append(f"{builder.file}: Sheet {sheet.name} is hidden in the workbook.")


def _lacks_results(path: Path) -> bool:
    """A program that writes a workbook does not work out its formulas."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return False
    with zipfile.ZipFile(path) as archive:
        sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/sheet"))
        return any(b"</f>" in sheet and _NO_RESULT.search(sheet) for sheet in sheets)


def _sheets(book: CalamineWorkbook, names: list[str], path: Path) -> list[tuple[CalamineSheet, list[Merge]]]:
    try:
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        return [(sheet, sheet.merged_cell_ranges or []) for sheet in sheets]
    except MergedCellsNotSupported:
        merges = _open_document_merges(path)
        return [(book.get_sheet_by_name(name, load_merged_cells=False), merges[name]) for name in names]


def _open_document_merges(path: Path) -> dict[str, list[Merge]]:
    """By sheet. Calamine does not give them."""
    merges: dict[str, list[Merge]] = defaultdict(list)
    found, row, column = list[Merge](), 0, 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            tag = element.tag.removeprefix(_TABLE)
            if tag in ("table-cell", "covered-table-cell"):
                if (down := _count(element, "rows-spanned")) > 1:
                    found.append(
                        ((row, column), (row + down - 1, column + _count(element, "columns-spanned") - 1))
                    )
                column += _count(element, "columns-repeated")
            elif tag == "table-row":
                row, column = row + _count(element, "rows-repeated"), 0
            elif tag == "table":
                merges[element.get(f"{_TABLE}name", "")], found, row = found, [], 0
            element.clear()
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _lines(sheet: CalamineSheet, merges: list[Merge]) -> Iterator[Line]:
    """A label that is merged down over several rows belongs to each of them. A merged figure counts once."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in merges:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            label = rows[first - top][column - left]
            if isinstance(label, str | dt.date):
                for row in rows[first - top : last - top + 1]:
                    row[column - left] = label
    for number, row in enumerate(rows, top + 1):
        yield number, [_text(value) for value in row]


def _text(value: object) -> str:
    if isinstance(value, float):
        return cell_text(fraction(value))
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()
