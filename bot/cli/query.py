"""`threadcrew query`."""

import sys
from contextlib import AsyncExitStack
from pathlib import Path

import click
from rich.console import Console

from adapters.terminal.draw import clean, draw
from bot.cli.runner import progress
from bot.errors import Refusal
from bot.paging import PAGE_ROWS, Page
from bot.resources import open_catalog
from bot.settings import Installation
from harnesses.errors import ToolError
from harnesses.rows import Result, to_json, unpack
from harnesses.tools.catalog import Catalog
from harnesses.tools.sql import SqlSource
from harnesses.tools.sql.options import Options
from harnesses.tools.sql.tool import run_query
from harnesses.tools.sql.workspace import Workspace


async def query(install: Installation, source: str, sql: str, as_json: bool) -> None:
    """Prints the first page. What was skipped or left as text goes to standard error."""
    async with open_catalog(install, progress) as catalog, AsyncExitStack() as ending:
        found = _find(catalog, source)
        ending.push_async_callback(found.close)
        name = found.name
        space = await Workspace.open({name: found}, None, name)
        if name in space.failures:
            raise ToolError(space.failures[name])
        schema = space.schemas[name]
        if not schema.tables:
            raise Refusal(clean(" ".join(schema.problems)) or f"{source} has no tables.")
        for problem in schema.problems:
            progress(clean(problem))
        rows, _, notes = await run_query(space, name, sql)
    for note in notes:
        progress(clean(note))
    result = Result("", rows.columns, rows.total, name, sql, rows.cut)
    page = Page(result, 0, PAGE_ROWS, unpack(rows.chunks[:1])[:PAGE_ROWS])
    if as_json:
        table = {key: value for key, value in page.json().items() if key != "id"}
        click.echo(to_json(table | {"notes": schema.problems + notes}))
        return
    shown = page.table()
    shown.caption = shown.caption.replace('say "show more" for the next page', "use OFFSET for the next page")
    Console(width=None if sys.stdout.isatty() else 10_000).print(draw(shown))


def _find(catalog: Catalog, source: str) -> SqlSource:
    if catalog.kinds.get(source) == "sql" and isinstance(declared := catalog[source], SqlSource):
        return declared
    if "://" in source:
        return SqlSource("database", Options(sql=source), catalog.host)
    if source and (path := Path(source).expanduser()).exists():
        return SqlSource("source", Options(sql=str(path.absolute())), catalog.host)
    known = ", ".join(name for name, kind in catalog.kinds.items() if kind == "sql") or "none"
    raise Refusal(f"{source} is no file, folder or `sql` resource. Resources: {known}.")
