"""The child processes that all of an installation's sources share."""

from weakref import WeakValueDictionary

from harnesses.children import Children
from harnesses.tools.base import Host

MEMORY_MB = 3072


class Workers:
    _of_host: "WeakValueDictionary[int, Workers]" = WeakValueDictionary()

    def __init__(self, host: Host) -> None:
        self.host = host
        self.duckdb = Children("harnesses.tools.sql.worker", "The query", size=6, memory_mb=MEMORY_MB)
        self.servers = Children(
            "harnesses.tools.sql.server_worker", "The query", size=6, memory_mb=1024, interrupt=True
        )
        self.charts = Children("harnesses.tools.charts.render", "Drawing the chart")

    @classmethod
    def of(cls, host: Host) -> "Workers":
        return cls._of_host.get(id(host)) or cls._of_host.setdefault(id(host), cls(host))

    async def close(self) -> None:
        for children in (self.duckdb, self.servers, self.charts):
            await children.close()
