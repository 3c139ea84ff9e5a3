"""A database that is reached by its URL."""

import asyncio
import time

from harnesses.tools.sql.jobs import Rows, Server
from harnesses.tools.sql.options import Options
from harnesses.tools.sql.schema import Schema
from harnesses.tools.sql.workers import Workers

SCHEMA_SECONDS = 60
"""How long a schema is trusted. Rows are never cached."""


class Database:
    def __init__(self, options: Options, workers: Workers) -> None:
        self._server = Server(options.sql, tuple(options.tables or ()), options.timeout)
        self._children = workers.servers
        self._schema, self._expires = Schema(), 0.0
        self._asking = asyncio.Lock()

    async def schema(self) -> Schema:
        async with self._asking:
            if time.monotonic() >= self._expires:
                found = await self._children.call(
                    "describe", self._server, timeout=60, what="Reading the schema"
                )
                self._schema = self._schema if found == self._schema else found
                self._expires = time.monotonic() + SCHEMA_SECONDS
            return self._schema

    async def query(self, sql: str) -> Rows:
        rows: Rows = await self._children.call("query", self._server, sql, timeout=self._server.seconds + 15)
        return rows
