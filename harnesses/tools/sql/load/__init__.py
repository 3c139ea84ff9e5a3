"""Data files, as people save them, into one DuckDB file that never changes. Runs in a child process."""

import shutil
from collections.abc import Callable
from pathlib import Path, PurePath
from pkgutil import resolve_name

from filelock import FileLock

from harnesses.tools.sql import jobs
from harnesses.tools.sql.load.builder import Builder

_STARTS = {
    b"SQLite format 3\0": "databases:load_sqlite",
    b"PAR1\x15": "databases:load_parquet",
    b"PK\x03\x04": "workbooks:load_workbook",
    b"\xd0\xcf\x11\xe0": "workbooks:load_workbook",
}


def build(job: jobs.Load) -> None:
    """Make the target and then its schema, unless another process has done so meanwhile."""
    target = Path(job.target)
    work, schema = target.with_name("work"), target.with_suffix(".json")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name("lock")):
        if target.exists() and schema.exists():
            return
        shutil.rmtree(work, ignore_errors=True)  # what a killed load left
        work.mkdir()
        try:
            builder = Builder(job, work)
            with builder.connection:
                _fill(builder)
            (work / "made.json").write_bytes(builder.schema.dump())
            (work / "made.duckdb").replace(target)
            (work / "made.json").replace(schema)
        finally:
            shutil.rmtree(work)
        # The version before this one stays, for a query that is about to open it.
        for old in sorted(target.parent.glob("*.duckdb"), key=lambda path: path.stat().st_mtime_ns)[:-2]:
            old.with_suffix(".json").unlink(missing_ok=True)
            old.unlink()


def _fill(builder: Builder) -> None:
    for name, path in builder.job.files:
        builder.file = name
        with builder.reading(builder.file):
            try:
                _loader(builder.file, Path(path))(builder, Path(path))
            except UnicodeError as error:
                raise ValueError("its text is not all in one encoding. Save it as UTF-8") from error
    builder.finish()
    known = {name.lower() for name in builder.seen} | set(builder.schema.by_name)
    for name in builder.job.tables or ():
        if name.lower() not in known and "." not in name:
            builder.schema.problems.append(f"`tables` names {name}, which is not in the source.")


def _loader(name: str, path: Path) -> Callable[[Builder, Path], None]:
    """By the file's first bytes, since a `.csv` may be a workbook and an `.xls` may be text."""
    with path.open("rb") as file:
        start = file.read(16)
    suffix = PurePath(name).suffix.lower()
    loader = next((loader for magic, loader in _STARTS.items() if start.startswith(magic)), None)
    if start[8:12] == b"DUCK":
        loader = "databases:load_duckdb"
    if not start:
        raise ValueError("it is empty")
    if not loader and suffix in (*jobs.DATABASE, ".parquet", ".xlsx"):
        raise ValueError(f"it is damaged, or not really a {suffix} file")
    loader = loader or ("records:load_json" if suffix in jobs.JSON else "text:load_text")
    function: Callable[[Builder, Path], None] = resolve_name(f"{__name__}.{loader}")
    return function
