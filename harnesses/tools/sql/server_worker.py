"""The child process that talks to database servers."""

import re
from functools import lru_cache
from typing import Protocol

from harnesses.tools.sql.jobs import Rows, Server
from harnesses.tools.sql.schema import Schema


class Dialect(Protocol):
    """Each method raises ValueError, with a message that holds no secret."""

    def describe(self) -> Schema: ...

    def query(self, sql: str) -> Rows: ...


@lru_cache(maxsize=64)
def _dialect(server: Server) -> Dialect:
    if re.match(r"postgres(ql)?(\+\w+)?://", server.url):
        from harnesses.tools.sql.postgres import Postgres

        return Postgres(server)
    from harnesses.tools.sql.other_servers import OtherServer

    return OtherServer(server)


def describe(server: Server) -> Schema:
    return _dialect(server).describe()


def query(server: Server, sql: str) -> Rows:
    return _dialect(server).query(sql)
