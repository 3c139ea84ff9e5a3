"""Pages of a stored result. They belong to the thread, and hold still whatever happens to the data."""

from dataclasses import dataclass
from decimal import Decimal

from adapters.inbound import Place
from adapters.outbound import Button, Buttons, Part, Table
from bot.delivery.rows import delivery_row
from bot.errors import Refusal
from harnesses.events import Json
from harnesses.rows import Result, Row, cell_text, chunk_span, slice_rows
from storage import database
from storage.store import Store

PAGE_ROWS = 100
EXPIRED = "That table has expired. Ask the question again."


@dataclass(slots=True)
class Page:
    result: Result
    start: int
    size: int
    rows: list[Row]

    @property
    def end(self) -> int:
        return self.start + len(self.rows)

    @property
    def line(self) -> str:
        total = self.result.total
        if not self.rows:
            return "no rows"
        place = f"page {self.start // self.size + 1} of {-(-total // self.size)}"
        more = 'say "show more" for the next page' if self.end < total else "the last page"
        line = f"rows {self.start + 1}-{self.end} of {total} ({place}, {more})"
        return f"{line}; the result is cut at {total} rows" if self.result.cut else line

    def table(self) -> Table:
        columns = self.result.columns
        numeric = [
            all(_is_number(row[i]) for row in self.rows if row[i] is not None) for i in range(len(columns))
        ]
        return Table(columns, [[cell_text(cell) for cell in row] for row in self.rows], numeric, self.line)

    def parts(self) -> list[Part]:
        buttons = [Button("Download CSV", f"csv {self.result.id}")]
        if self.end < self.result.total:
            buttons.insert(0, Button("Show more", f"more {self.result.id} {self.end}", "primary"))
        return [self.table(), Buttons(buttons)]

    def json(self) -> Json:
        first = self.start + 1 if self.rows else 0
        counts = {"first": first, "last": self.end, "total": self.result.total, "cut": self.result.cut}
        return {"id": self.result.id, "columns": self.result.columns, "rows": self.rows, **counts}


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | Decimal) and not isinstance(cell, bool)


async def read_page(store: Store, result: Result, start: int, size: int = PAGE_ROWS) -> Page:
    rows = slice_rows(await store.results.chunks(result.id, chunk_span(start, size)), start, size)
    if not rows and start < result.total:
        raise Refusal(EXPIRED, "expired")
    return Page(result, start, size, rows)


async def stored_result(store: Store, id: str) -> database.Row:
    row = await store.results.get(id)
    if row is None or row.expired:
        raise Refusal(EXPIRED, "expired")
    return row


def page_size(row: database.Row) -> int:
    return int(row.page_size or PAGE_ROWS)


def rows_shown(row: database.Row) -> int:
    return int(row.shown or page_size(row))


async def next_to_page(store: Store, run: database.Row | None) -> database.Row:
    """The first table of a run that has rows left. Raises Refusal if there is none."""
    if run is None:
        raise Refusal("There is no table in this thread to show more of.", "no_table")
    for id in run.tables:
        row = await stored_result(store, id)
        if rows_shown(row) < row.about["total"]:
            return row
    raise Refusal(f"That was the last page: all {row.about['total']} rows have been shown.", "last_page")


async def turn_page(store: Store, place: Place, once: str = "") -> tuple[str, Page]:
    """The thread's next page and its run's id, for a caller that shows it itself.

    A second call with the same `once` gets the same page, so that a retry skips no rows.
    """
    run, id = await store.runs.last_with_tables(thread=place.thread_id), f"{once} {place.thread_id}"

    async def page(row: database.Row, start: int) -> tuple[str, Page]:
        return row.run, await read_page(store, Result(**row.about), start, page_size(row))

    async def again() -> tuple[str, Page] | None:
        """Looked for after the cursor is read, so that two calls at once cannot both move it."""
        if once and (mark := await store.deliveries.get(id)):
            return await page(await stored_result(store, mark.payload["result"]), mark.payload["start"])
        return None

    while True:
        try:
            row = await next_to_page(store, run)
        except Refusal:
            if earlier := await again():
                return earlier
            raise
        if earlier := await again():
            return earlier
        start = rows_shown(row)
        mark = delivery_row(id, "none", place, {"result": row.id, "start": start}, run=row.run)
        mark["finished"] = mark["created"]
        if await store.results.advance(row.id, row.shown, start + page_size(row), mark if once else None):
            return await page(row, start)
