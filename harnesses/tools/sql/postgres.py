"""PostgreSQL. Every query is a cursor in a read-only transaction, so the server itself allows only one SELECT."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader

from harnesses.tools.sql import cells
from harnesses.tools.sql.jobs import Rows, Server
from harnesses.tools.sql.mentions import names_in
from harnesses.tools.sql.schema import Column, Schema, Table

Connection = psycopg.Connection[tuple[Any, ...]]

# Python's own types would refuse, round or clamp some of their values.
_AS_TEXT = ("date", "time", "timetz", "timestamp", "timestamptz", "interval", "json", "jsonb")
_STAMPS = (1114, 1184)
_POWERS = """
    SELECT CASE WHEN rolsuper THEN 'a superuser' ELSE 'a member of ' || rolname END FROM pg_roles
    WHERE pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolname IN
        ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'))
    UNION ALL
    SELECT 'a caller of ' || proname FROM pg_proc
    WHERE proname IN ('dblink', 'dblink_exec', 'dblink_connect', 'pg_read_file', 'pg_read_binary_file', 'lo_export')
        AND has_function_privilege(oid, 'EXECUTE') AND has_schema_privilege(pronamespace, 'USAGE')
    ORDER BY 1 DESC LIMIT 1"""
_COLUMNS = """
    SELECT n.nspname, c.relname, c.oid::regclass::text, obj_description(c.oid, 'pg_class'),
        quote_ident(a.attname), format_type(a.atttypid, NULL), col_description(c.oid, a.attnum),
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND a.attnum = ANY (conkey)),
        (SELECT confrelid::regclass::text || '.' || quote_ident(p.attname)
            FROM pg_constraint JOIN pg_attribute p
                ON p.attrelid = confrelid AND p.attnum = confkey[array_position(conkey, a.attnum)]
            WHERE conrelid = c.oid AND contype = 'f' AND a.attnum = ANY (conkey) LIMIT 1),
        ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = a.atttypid ORDER BY enumsortorder), a.attname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    ORDER BY 1, 2, a.attnum"""
_VALUES = """
    SELECT schemaname, tablename, attname, (most_common_vals::text::text[])[1:60] FROM pg_stats
    WHERE schemaname !~ '^pg_' AND avg_width <= 40
        AND most_common_vals IS NOT NULL"""
_LOCKED = """
    SELECT l.relation FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
    WHERE l.pid = pg_backend_pid() AND c.relkind NOT IN ('i', 'I', 't')
        AND l.relation NOT IN ('pg_locks'::regclass, 'pg_class'::regclass)"""
_NAMED = """
    SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = ANY (%(ids)s::oid[]) AND (lower(nspname || '.' || relname) = ANY (%(names)s)
        OR (lower(relname) = ANY (%(names)s) AND pg_table_is_visible(c.oid)))"""
_RUNS_TEXT = re.compile(r'(?i)_to_xml|ts_stat|ts_rewrite|crosstab|connectby|U&"')


class Postgres:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._connection: Connection | None = None

    def _connect(self) -> Connection:
        try:
            given = conninfo_to_dict(re.sub(r"^\w+(\+\w+)?://", "postgresql://", self._server.url))
        except psycopg.Error:
            raise ValueError("The database URL is not valid. Percent-encode any @, / or % in it.") from None
        settings: dict[str, Any] = {"connect_timeout": 10, "application_name": "threadcrew", **given}
        try:
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except psycopg.Error as error:
            cause = str(error).splitlines()[0].rpartition("failed: ")[2]
            cause = "its host name is unknown" if "resolve host" in cause else cause
            raise ValueError(f"Cannot connect to the database: {cause}.") from None
        if power := connection.execute(_POWERS).fetchone():
            connection.close()
            raise ValueError(
                f"The database role is {power[0]}, so a query could reach beyond the data. "
                "Connect as a role that may only SELECT."
            )
        for type in _AS_TEXT:
            connection.adapters.register_loader(type, TextLoader)
        return connection

    def _begin(self) -> Connection:
        """A connection that the server has dropped meanwhile is made again."""
        begin = f"""BEGIN READ ONLY; SET LOCAL statement_timeout = {int(self._server.seconds * 1000)};
            SET LOCAL DateStyle = ISO; SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off;
            SELECT set_config(name, '1000', true) FROM pg_settings
            WHERE name = 'client_connection_check_interval' AND version() ~ 'linux'"""
        if self._connection:
            try:
                self._connection.execute(begin)
            except psycopg.OperationalError:
                self._connection.close()
                self._connection = None
        if not self._connection:
            self._connection = self._connect()
            self._connection.execute(begin)
        return self._connection

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        """psycopg answers a KeyboardInterrupt by cancelling on the server, which is how Stop gets there."""
        try:
            connection = self._begin()
            try:
                yield connection
            finally:
                if not connection.closed:
                    connection.execute("ROLLBACK")
                    connection.execute("DISCARD ALL")  # advisory locks outlive a transaction
        except psycopg.errors.QueryCanceled as error:
            raise ValueError(f"The query took over {self._server.seconds:g} s.") from error
        except psycopg.Error as error:
            said = filter(None, (error.diag.message_primary or str(error), error.diag.message_hint))
            raise ValueError("\n".join(said)[:600]) from error

    def _wanted(self, schema: str, name: str) -> bool:
        listed = {table.lower() for table in self._server.tables}
        return not listed or bool(listed & {name.lower(), f"{schema}.{name}".lower()})

    def describe(self) -> Schema:
        with self._transaction() as connection:
            columns = connection.execute(_COLUMNS).fetchall()
            common = {tuple(key): values for *key, values in connection.execute(_VALUES)}
        tables: dict[str, Table] = {}
        for schema, name, spelling, about, column, type, remark, key, refers, labels, bare in columns:
            if self._wanted(schema, name):
                full = f"{schema}.{name}"
                table = tables.setdefault(
                    full,
                    Table(full if "." in spelling else name, spelling, [], about=about or "", aliases=[full]),
                )
                text = type.startswith(("text", "character"))
                values = labels or (common.get((schema, name, bare), []) if text else [])
                table.columns.append(
                    Column(column, "VARCHAR" if text else type, values, remark or "", key, refers or "")
                )
        known = {name.lower() for full in tables for name in (full, full.partition(".")[2])}
        missing = [name for name in self._server.tables if name.lower() not in known]
        problems = [f"`tables` names {name}, which this role cannot read." for name in missing]
        return Schema(list(tables.values()), problems, "PostgreSQL")

    def query(self, sql: str) -> Rows:
        if re.match(r"(?i)\s*(insert|update|delete|merge|create|drop|alter|truncate|grant|copy)\b", sql):
            raise ValueError("This database is read-only.")  # the server would call it a syntax error
        if described := re.fullmatch(r"(?i)\s*describe\s+(\S+?);?\s*", sql):
            return self._columns_of(described[1])
        with self._transaction() as connection:
            allowed = self._allowed(connection, sql)
            with connection.cursor("result", scrollable=False) as cursor:
                cursor.execute(sql.encode())
                self._check_locks(connection, allowed)
                described_as = cursor.description or []
                convert = [cells.iso_stamp if c.type_code in _STAMPS else cells.cell for c in described_as]
                rows = cells.collect([column.name for column in described_as], cursor.fetchmany, convert)
            self._check_locks(connection, allowed)
        return rows

    def _columns_of(self, name: str) -> Rows:
        """The briefing offers DESCRIBE, which PostgreSQL lacks."""
        if not (table := self.describe().by_name.get(name.replace('"', "").lower())):
            raise ValueError(f'relation "{name}" does not exist')
        listed = [(column.name, column.type, column.refers, column.about) for column in table.columns]
        return cells.collect(["column", "type", "references", "comment"], lambda _: listed)

    def _allowed(self, connection: Connection, sql: str) -> set[int] | None:
        """With `tables`: those, and the partitions and the tables behind views that reading them locks."""
        if not self._server.tables:
            return None
        listed = """SELECT nspname, relname, c.oid::regclass::text, c.oid FROM pg_class c
            JOIN pg_namespace n ON n.oid = relnamespace
            WHERE lower(relname) = ANY (%s) AND relkind IN ('r', 'p', 'v', 'm', 'f')
                AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"""
        names = [table.lower().rpartition(".")[2] for table in self._server.tables]
        found = [row for row in connection.execute(listed, [names]).fetchall() if self._wanted(*row[:2])]
        connection.execute("SAVEPOINT looking")
        for _, _, spelling, _ in found:
            connection.execute(f"EXPLAIN SELECT FROM {spelling}".encode())
        behind = {id for (id,) in connection.execute(_LOCKED)}
        hidden = list(behind - {id for *_, id in found})
        named = hidden and connection.execute(_NAMED, {"ids": hidden, "names": names_in(sql)}).fetchone()
        connection.execute("ROLLBACK TO looking")
        if named or _RUNS_TEXT.search(sql):
            raise ValueError(self._only)
        return behind

    def _check_locks(self, connection: Connection, allowed: set[int] | None) -> None:
        """The server locks every table that a query reads, however the query came to name it."""
        if allowed is not None and any(id not in allowed for (id,) in connection.execute(_LOCKED)):
            raise ValueError(self._only)

    @property
    def _only(self) -> str:
        return f"Only these tables can be read: {', '.join(self._server.tables)}."
