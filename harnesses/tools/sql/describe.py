"""The tables of a DuckDB database, with a few values. Worked out once, when the database is made."""

from collections import Counter, defaultdict

from harnesses.tools.sql.duck import Connection
from harnesses.tools.sql.schema import Column, Table, quote, spell

SAMPLE_ROWS = 2000
VALUES = 60
LONGEST_VALUE = 40


def describe(connection: Connection, database: str) -> list[Table]:
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    listed = """SELECT table_name, column_name, data_type FROM duckdb_columns()
        WHERE database_name = ? AND NOT internal ORDER BY table_name, column_index"""
    for table, column, type in connection.execute(listed, [database]).fetchall():
        columns[table][column] = type
    listed = "SELECT table_name FROM duckdb_tables() WHERE database_name = ?"
    stored = {name for (name,) in connection.execute(listed, [database]).fetchall()}
    tables = [
        describe_table(connection, database, name, types)
        if name in stored
        else Table(name, spell(name), [Column(spell(column), type) for column, type in types.items()])
        for name, types in columns.items()
    ]
    mark_keys(connection, database, {table.name: table for table in tables})
    return tables


def describe_table(connection: Connection, database: str, name: str, types: dict[str, str]) -> Table:
    columns = {column: Column(spell(column), type) for column, type in types.items()}
    dated = [
        column for column, type in types.items() if type.startswith(("DATE", "TIMESTAMP")) and "[" not in type
    ]
    texts = [column for column, type in types.items() if type == "VARCHAR"]
    table = f"{quote(database)}.{quote(name)}"
    spans = "".join(
        f", left(min({c})::VARCHAR, 10) || ' to ' || left(max({c})::VARCHAR, 10)" for c in map(quote, dated)
    )
    rows, *found = connection.execute(f"SELECT count(*){spans} FROM {table}").fetchall()[0]
    for column, span in zip(dated, found, strict=True):
        columns[column].about = span or ""
    if texts and rows:
        short = ", ".join(f"CASE WHEN strlen({c}) <= {LONGEST_VALUE} THEN {c} END" for c in map(quote, texts))
        sample = connection.execute(f"SELECT {short} FROM {table} LIMIT {SAMPLE_ROWS}").fetchall()
        for column, values in zip(texts, zip(*sample, strict=True), strict=True):
            columns[column].values = [value for value, _ in Counter(filter(None, values)).most_common(VALUES)]
    return Table(name, spell(name), list(columns.values()), rows)


def mark_keys(connection: Connection, database: str, tables: dict[str, Table]) -> None:
    listed = """SELECT table_name, constraint_column_names, referenced_table, referenced_column_names
        FROM duckdb_constraints() WHERE database_name = ? AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"""
    for table, names, parent, parent_names in connection.execute(listed, [database]).fetchall():
        columns = {column.name: column for column in tables[table].columns} if table in tables else {}
        for index, name in enumerate(map(spell, names)):
            if name in columns and not parent:
                columns[name].key = True
            elif name in columns and parent in tables:
                columns[name].refers = f"{tables[parent].spelling}.{spell(parent_names[index])}"
