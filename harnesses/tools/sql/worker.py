"""The child process that loads files and runs DuckDB queries."""

import re
import secrets
import shutil
import tempfile
import time
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import duckdb
from duckdb import StatementType

from harnesses.rows import Cell, to_json
from harnesses.tools.sql import cells, duck
from harnesses.tools.sql.describe import describe
from harnesses.tools.sql.jobs import SCRATCH, Load, Query, Rows
from harnesses.tools.sql.schema import Schema, literal, quote

MAX_SCRATCH_BYTES = 20 << 20
_COUNTED = {
    StatementType.INSERT: "Inserted",
    StatementType.UPDATE: "Updated",
    StatementType.DELETE: "Deleted",
    StatementType.MERGE_INTO: "Merged",
}
# MULTI is what DuckDB makes of a PIVOT, and of some ALTERs.
_ALLOWED = {*_COUNTED, StatementType.SELECT, StatementType.MULTI}
_ALLOWED |= {StatementType.CREATE, StatementType.ALTER, StatementType.DROP}
_ROUNDED = frozenset(("TIMESTAMP_NS", "TIMESTAMPTZ_NS", "TIME_NS", "INTERVAL", "FLOAT"))
_CLAMPED = re.compile(rb'"(?:9999-12-31|0001-01-01)')
_INTROSPECTS = re.compile(r"(?i)\b(?:duckdb_|pragma_|pg_|current_setting)")
_AS_TEXT = ("DATE", "TIME", "INTERVAL", "FLOAT")
_NUMBERED = re.compile(
    r"""(?P<quoted>'[^']*')|(?P<column>[(,]\s*\w+)\s+(?:
        (?:BIG)?SERIAL\b
        | \w*INT(?:EGER)?(?P<rest>[\sA-Z]*?)\s+(?:AUTO_?INCREMENT|GENERATED[\sA-Z]+AS\s+IDENTITY)\b
        | INTEGER(?P<key>\s+PRIMARY\s+KEY)(?=\s*[,)]))""",
    re.IGNORECASE | re.VERBOSE,
)


def load(job: Load) -> None:
    from harnesses.tools.sql.load import build

    build(job)


def query(job: Query) -> Rows:
    try:
        reader = _reader(job.attached, job.work, job.seconds)
        statements = _statements(reader, job.sql)
        if len(statements) == 1 and statements[0].type == StatementType.SELECT:
            return _without_paths(_select(reader, statements[0]), job)
        Path(job.work).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=job.work) as folder:
            return _write(job, Path(folder))
    except duckdb.InterruptException as error:
        raise ValueError(f"The query took over {job.seconds:g} s.") from error
    except duckdb.Error as error:
        if isinstance(error, duckdb.FatalException | duckdb.InternalException | duckdb.OutOfMemoryException):
            _reader.cache_clear()
        raise ValueError(duck.first_lines(error).replace(str(Path(job.work).parent), "")) from error


def _without_paths(rows: Rows, job: Query) -> Rows:
    """DuckDB's lists of databases and settings say where the cache is."""
    if _INTROSPECTS.search(job.sql):
        cache = to_json(str(Path(job.work).parent))[1:-1]
        rows.chunks = [chunk.replace(cache, b"") for chunk in rows.chunks]
    return rows


@lru_cache(maxsize=4)
def _reader(attached: tuple[tuple[str, str], ...], work: str, seconds: float) -> duck.Connection:
    """One instance for each set of databases, so that a query has no other set within its reach."""
    _sweep(Path(work))
    connection = duck.connect(Path(work, secrets.token_hex(8)), attached)
    _prepare(connection, [name for name, _ in attached], seconds)
    return connection


def _sweep(work: Path) -> None:
    """Delete what killed queries left. No query runs for an hour."""
    work.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # another process is at it too
        for path in work.rglob("*"):
            if path.is_file() and path.stat().st_mtime < time.time() - 3600:
                path.unlink()


def _statements(cursor: duck.Connection, sql: str) -> list[duckdb.Statement]:
    """The statements, less BEGIN and COMMIT: every call is one transaction anyway."""
    statements = [
        statement
        for statement in cursor.extract_statements(_with_sequences(sql))
        if statement.type != StatementType.TRANSACTION
        or not statement.query.strip().upper().startswith(("BEGIN", "START", "COMMIT", "END"))
    ]
    if not statements:
        raise ValueError("There is no SQL to run.")
    for statement in statements:
        if statement.type not in _ALLOWED:
            raise ValueError(f"{statement.type.name} is not allowed. Use SELECT, DESCRIBE or SHOW TABLES.")
    if sum(statement.type == StatementType.SELECT for statement in statements) > 1:
        raise ValueError("Send one SELECT in each call.")
    return statements


def _with_sequences(sql: str) -> str:
    """Models number rows as SQLite, MySQL or PostgreSQL do, and DuckDB does it with a sequence."""
    if not re.search(r"(?i)\bcreate\s+table", sql):
        return sql
    made = []

    def replace(found: re.Match[str]) -> str:
        if found["quoted"]:
            return found[0]
        made.append(name := f"numbers_{secrets.token_hex(4)}")
        return f"{found['column']} BIGINT DEFAULT nextval('{name}'){found['rest'] or found['key'] or ''}"

    sql = _NUMBERED.sub(replace, sql)
    return "".join(f"CREATE SEQUENCE {name}; " for name in made) + sql


def _prepare(cursor: duck.Connection, names: list[str], seconds: float) -> None:
    path = literal(",".join(f"{quote(name)}.main" for name in names or ["memory"]))
    cursor.execute(f"SET search_path = {path}; SET max_execution_time = {int(seconds * 1000)}")


def _select(connection: duck.Connection, statement: duckdb.Statement) -> Rows:
    """In the rare case that Python's types would not hold the values, the query runs again to give them as text."""
    described = connection.execute(statement).description
    columns, types = [column[0] for column in described], [str(column[1]) for column in described]
    rows = None if _ROUNDED.intersection(types) else cells.collect(columns, connection.fetchmany)
    as_text = [type.startswith(_AS_TEXT) and not type.endswith("]") for type in types]
    if rows is None or (any(as_text) and any(map(_CLAMPED.search, rows.chunks))):
        cast = ", ".join(f"#{n}::VARCHAR" if text else f"#{n}" for n, text in enumerate(as_text, 1))
        connection.execute(f"SELECT {cast} FROM query({literal(statement.query)})")
        convert = [
            _single if type == "FLOAT" else cells.iso_stamp if text else cells.cell
            for type, text in zip(types, as_text, strict=True)
        ]
        rows = cells.collect(columns, connection.fetchmany, convert)
    if rows.cut:
        connection.execute("SELECT 1")  # lets go of the rest
    return rows


def _single(text: str) -> Cell:
    return cells.fraction(float(text))


def _write(job: Query, folder: Path) -> Rows:
    """Run on a private copy of the scratch store, which is given back only if every statement succeeds."""
    copy, attached = folder / "scratch.duckdb", dict(job.attached)
    before = attached.pop(SCRATCH, None) if job.writable else None
    if before:
        shutil.copyfile(before, copy)
    if job.writable:
        attached = {SCRATCH: str(copy)} | attached
    with duck.connect(
        folder / "spill", attached.items(), write=SCRATCH if job.writable else ""
    ) as connection:
        _prepare(connection, list(attached), job.seconds)
        rows = _run_all(connection, _statements(connection, job.sql))
        if not job.writable:
            return rows
        schema = Schema(describe(connection, SCRATCH))
        _check_scratch(connection, schema, job.taken)
    if copy.stat().st_size > MAX_SCRATCH_BYTES:
        raise ValueError(
            f"The scratch store would pass {MAX_SCRATCH_BYTES >> 20} MB, so nothing was changed."
        )
    data = copy.read_bytes()
    if data != Path(before).read_bytes() if before else schema.tables:
        rows.scratch = schema, zlib.compress(data, 1)
    return rows


def _run_all(connection: duck.Connection, statements: list[duckdb.Statement]) -> Rows:
    rows, done = Rows(), []
    for statement in statements:
        if statement.type == StatementType.SELECT:
            rows = _select(connection, statement)
            continue
        columns = [column[0] for column in connection.execute(statement).description or ()]
        if statement.type in _COUNTED and columns == ["Count"]:
            done.append(f"{_COUNTED[statement.type]} {connection.fetchall()[0][0]} row(s).")
        elif columns in ([], ["Count"], ["Success"]):
            done.append(f"{' '.join(statement.query.upper().split()[:2])} done.")
        else:
            rows = cells.collect(columns, connection.fetchmany)
    rows.done = done
    return rows


def _check_scratch(connection: duck.Connection, schema: Schema, taken: frozenset[str]) -> None:
    """Nothing in the store may stand in for a source's table or a built-in function, or seem to last and not."""
    if clash := sorted(taken.intersection(schema.by_name)):
        raise ValueError(f"{clash[0]} is the name of a read-only table. Choose another name.")
    if connection.execute("FROM duckdb_functions() WHERE NOT internal LIMIT 1").fetchall():
        raise ValueError("The scratch store keeps tables and views, not macros.")
    fleeting = "FROM duckdb_tables() WHERE database_name IN ('temp', 'memory') OR schema_name <> 'main'"
    if connection.execute(fleeting).fetchall():
        raise ValueError("Create a plain table: not TEMP, and with no schema in its name.")
