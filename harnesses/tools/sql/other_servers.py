"""Any other database that SQLAlchemy has a driver for, if it has read-only transactions."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from harnesses.tools.sql import cells
from harnesses.tools.sql.jobs import Rows, Server
from harnesses.tools.sql.schema import Column, Schema, Table


class OtherServer:
    def __init__(self, server: Server) -> None:
        if server.tables:
            raise ValueError(
                "`tables` cannot be enforced on this kind of database. Narrow the role's grants."
            )
        try:
            self._engine = sa.create_engine(server.url, poolclass=sa.NullPool)
        except ImportError as error:
            raise ValueError(f"The database's driver is missing. Install {error.name}.") from None
        except (sa.exc.ArgumentError, ValueError):
            raise ValueError("The database URL is not valid, or no installed dialect knows it.") from None

    @contextmanager
    def _read_only(self) -> Iterator[sa.Connection]:
        try:
            connection = self._engine.connect()
        except sa.exc.SQLAlchemyError:
            raise ValueError("Cannot connect to the database. Check its URL.") from None
        with connection:
            try:
                # In MySQL, only the session's mode also stops statements that commit by themselves.
                scope = "SESSION " if connection.dialect.name in ("mysql", "mariadb") else ""
                connection.exec_driver_sql(f"SET {scope}TRANSACTION READ ONLY")
            except sa.exc.DBAPIError as error:
                raise ValueError(
                    "This database has no read-only transactions, so it cannot be used."
                ) from error
            try:
                yield connection
            except sa.exc.SQLAlchemyError as error:
                raise ValueError(str(getattr(error, "orig", error))[:600]) from error

    def describe(self) -> Schema:
        with self._read_only() as connection:
            found = sa.MetaData()
            found.reflect(connection, views=True, resolve_fks=False)
        spell, tables = self._engine.dialect.identifier_preparer.quote, []
        for table in found.tables.values():
            columns = [
                Column(
                    spell(column.name),
                    str(column.type),
                    about=column.comment or "",
                    key=column.primary_key,
                    refers=next((key.target_fullname for key in column.foreign_keys), ""),
                )
                for column in table.columns
            ]
            tables.append(Table(table.name, spell(table.name), columns, about=table.comment or ""))
        return Schema(tables, dialect=self._engine.dialect.name)

    def query(self, sql: str) -> Rows:
        sql = sql.strip().rstrip(";")
        if ";" in sql or not sql.lower().lstrip("(").startswith(("select", "with", "describe")):
            raise ValueError("This database is read-only. Send one SELECT, with no semicolon in it.")
        with self._read_only() as connection:
            options = {"stream_results": True, "no_parameters": True}
            result = connection.exec_driver_sql(sql, execution_options=options)
            return cells.collect(list(result.keys()), result.fetchmany)
