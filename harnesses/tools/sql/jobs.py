"""What passes between the program and its child processes. Importing this loads no library."""

from dataclasses import dataclass, field

from harnesses.tools.sql.schema import Schema

TEXT = (".csv", ".tsv", ".tab", ".psv", ".txt")
WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
DATABASE = (".sqlite", ".sqlite3", ".db", ".duckdb", ".ddb")
SUFFIXES = (*TEXT, *WORKBOOK, *JSON, *DATABASE, ".parquet")

SCRATCH = "scratch"


@dataclass(slots=True)
class Load:
    files: list[tuple[str, str]]
    """Each file's name, as people know it, and its path."""
    target: str
    """The database to make. Its schema goes beside it, as `.json`."""
    tables: list[str] | None = None
    dates: str | None = None
    decimal: str | None = None
    uploaded: bool = False
    taken: frozenset[str] = frozenset()
    """Table names, in lower case, that belong to someone else."""


@dataclass(slots=True)
class Query:
    sql: str
    attached: tuple[tuple[str, str], ...]
    """Each database's name and path, in the order in which a bare table name is looked up."""
    seconds: float
    work: str
    """A folder for what does not fit in memory."""
    writable: bool = False
    """Statements that write go to the scratch store."""
    taken: frozenset[str] = frozenset()
    """Names that a scratch table may not take."""


@dataclass(slots=True)
class Rows:
    columns: list[str] = field(default_factory=list)
    """Empty after a statement that gives no rows."""
    chunks: list[bytes] = field(default_factory=list)
    total: int = 0
    cut: bool = False
    done: list[str] = field(default_factory=list)
    """What each writing statement did."""
    scratch: tuple[Schema, bytes] | None = None
    """The scratch store, compressed, if the query changed it."""


@dataclass(frozen=True, slots=True)
class Server:
    url: str = field(repr=False)
    tables: tuple[str, ...]
    """If not empty, the only ones that may be read."""
    seconds: float
