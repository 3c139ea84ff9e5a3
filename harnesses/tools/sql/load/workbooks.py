"""Excel and OpenDocument workbooks: a table for each sheet."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path, PurePath

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
)

from harnesses.rows import cell_text
from harnesses.tools.sql.cells import fraction
from harnesses.tools.sql.load.builder import Builder, identifier
from harnesses.tools.sql.load.layout import Line


def load_workbook(builder: Builder, path: Path) -> None:
    stem = PurePath(builder.file).stem
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            sheets = [sheet for name in names if (sheet := _sheet(book, name)).height]
    except PasswordError as error:
        raise ValueError("it has a password. Save a copy without one") from error
    except CalamineError as error:
        raise ValueError(f"it is not a whole workbook ({error})") from error
    if not sheets:
        raise ValueError("it is empty")
    for sheet in sheets:
        wanted, aliases = (
            (f"{stem}_{sheet.name}", [sheet.name, identifier(sheet.name)]) if sheets[1:] else (stem, [stem])
        )
        if name := builder.name(identifier(wanted), *aliases):
            with builder.reading(f"Sheet {sheet.name} of {builder.file}"):
                builder.add_sheet(name, _lines(sheet), "", *dict.fromkeys(aliases))


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _lines(sheet: CalamineSheet) -> Iterator[Line]:
    """A label that is merged down over several rows belongs to each of them. A merged figure counts once."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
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
