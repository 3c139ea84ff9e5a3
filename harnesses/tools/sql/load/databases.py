"""Files that declare their own types: SQLite, DuckDB and Parquet."""

import re
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path, PurePath

from harnesses.tools.sql.describe import mark_keys
from harnesses.tools.sql.load import columns, layout
from harnesses.tools.sql.load.builder import Builder, identifier
from harnesses.tools.sql.load.readings import CELL, Reading
from harnesses.tools.sql.schema import Table, literal, quote, spell


def load_parquet(builder: Builder, path: Path) -> None:
    stem = PurePath(builder.file).stem
    if name := builder.name(identifier(stem), stem):
        shutil.copyfile(path, copy := builder.work / "table.parquet")
        _copy_table(builder, name, f"read_parquet({literal(str(copy))}, hive_partitioning = false)", [stem])


def load_duckdb(builder: Builder, path: Path) -> None:
    """From a copy, since a program that has the file open keeps others out."""
    connection, copy = builder.connection, builder.work / "given.duckdb"
    shutil.copyfile(path, copy)
    Path(f"{copy}.wal").unlink(missing_ok=True)
    if Path(f"{path}.wal").exists():
        shutil.copyfile(f"{path}.wal", f"{copy}.wal")
    connection.execute(f"ATTACH {literal(str(copy))} AS given (TYPE duckdb, READ_ONLY)")
    try:
        listed = """SELECT table_schema, table_name, table_type = 'VIEW' FROM information_schema.tables
            WHERE table_catalog = 'given' ORDER BY 1, 2"""
        tables = {}
        for schema, table, view in connection.execute(listed).fetchall():
            if name := builder.name(table if schema == "main" else f"{schema}_{table}", f"{schema}.{table}"):
                with builder.reading(f"{table} in {builder.file}"):
                    if view and builder.job.uploaded:
                        raise ValueError("views in an uploaded database are not run")
                    tables[table] = _copy_table(builder, name, f"given.{quote(schema)}.{quote(table)}", [])
        mark_keys(connection, "given", tables)
    finally:
        connection.execute("DETACH given")


def _copy_table(builder: Builder, name: str, rows: str, aliases: list[str]) -> Table:
    relation = builder.connection.sql(f"FROM {rows}")
    read = {
        column: (
            quote(column),
            columns.exact_double(builder.connection, rows, quote(column)) if type == "DOUBLE" else Reading(),
        )
        for column, type in zip(relation.columns, map(str, relation.types), strict=True)
    }
    return builder.add(name, read, aliases=aliases, raw=rows)


def load_sqlite(builder: Builder, path: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as source:
            source.execute("PRAGMA trusted_schema = off")
            source.execute("BEGIN")
            listed = r"""SELECT name FROM sqlite_master
                WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"""
            tables = {}
            for (table,) in source.execute(listed).fetchall():
                if name := builder.name(table):
                    with builder.reading(f"{table} in {builder.file}", sqlite3.Error):
                        tables[table.lower()] = _sqlite_table(builder, source, table, name)
            _sqlite_keys(source, tables)
    except sqlite3.Error as error:
        raise ValueError(str(error)) from error


def _sqlite_table(builder: Builder, source: sqlite3.Connection, table: str, name: str) -> Table:
    """SQLite lets any column hold anything, so the types come from what each does hold."""
    listed = source.execute("SELECT name, upper(type) FROM pragma_table_xinfo(?) WHERE hidden <> 1", [table])
    declared = dict(listed.fetchall())
    census = ", ".join(f"group_concat(DISTINCT typeof({quote(column)}))" for column in declared)
    held = [
        set((kinds or "null").split(",")) - {"null"}
        for kinds in source.execute(f"SELECT {census} FROM {quote(table)}").fetchone()
    ]
    types = [_staged_type(kinds, type) for kinds, type in zip(held, declared.values(), strict=True)]
    selected = ", ".join(
        {"VARCHAR": "CAST({} AS TEXT)", "BLOB": "CAST({} AS BLOB)"}.get(type, "{}").format(quote(column))
        for column, type in zip(declared, types, strict=True)
    )
    builder.stage(types, source.execute(f"SELECT {selected} FROM {quote(table)}"))
    connection, names, read = builder.connection, layout.unique(declared), {}
    for n, (type, said) in enumerate(zip(types, declared.values(), strict=True)):
        reading = Reading()
        if type == "DOUBLE":
            reading = _decimal(columns.exact_double(connection, "raw", f"c{n}"), said)
        elif type == "VARCHAR":
            values = columns.scanned(
                connection, "raw", f"c{n}", dates_only=held[n] == {"text"} and _is_text(said)
            )
            reading = _midnights(builder, columns.decide([values], builder.habits(names))[0], f"c{n}")
        read[names[n]] = f"c{n}", reading
    return builder.add(name, read)


def _is_text(declared: str) -> bool:
    return any(word in declared for word in ("CHAR", "CLOB", "TEXT"))


def _staged_type(held: Collection[str], declared: str) -> str:
    if "blob" in held:
        return "BLOB"
    if "text" in held or (not held and _is_text(declared)):
        return "VARCHAR"
    return "DOUBLE" if "real" in held else "BIGINT"


def _decimal(reading: Reading, declared: str) -> Reading:
    """With as many places as the column was declared to have, so that 195.10 keeps its zero."""
    stated, found = (re.search(r", *(\d+)\)", type) for type in (declared, reading.type))
    if stated and found and int(found[1]) < int(stated[1]) <= 4:
        return Reading(type := f"DECIMAL(18,{stated[1]})", f"{reading.sql}::{type}")
    return reading


def _midnights(builder: Builder, reading: Reading, column: str) -> Reading:
    """SQLite has no type for dates, so they are often written with a time of 00:00:00."""
    if reading.type == "TIMESTAMP" and reading.guard and not reading.blanks:
        timed = f"FROM raw WHERE try_cast({column} AS TIMESTAMP)::TIME <> TIME '00:00' LIMIT 1"
        if not builder.connection.execute(timed).fetchall():
            return Reading("DATE", f"{CELL}::DATE")
    return reading


def _sqlite_keys(source: sqlite3.Connection, tables: dict[str, Table]) -> None:
    primary = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
    keys = {name: [spell(column) for (column,) in source.execute(primary, [name])] for name in tables}
    for name, table in tables.items():
        named = {column.name.lower(): column for column in table.columns}
        for column in table.columns:
            column.key = column.name in keys[name]
        foreign = source.execute(
            'SELECT "from", lower("table"), "to", seq FROM pragma_foreign_key_list(?)', [name]
        )
        for own, parent, to, index in foreign:
            if parent in tables and (to or index < len(keys[parent])) and spell(own).lower() in named:
                named[
                    spell(own).lower()
                ].refers = f"{tables[parent].spelling}.{spell(to) if to else keys[parent][index]}"
