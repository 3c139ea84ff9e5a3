"""DuckDB connections that can reach only what they were opened with."""

import os
from collections.abc import Iterable
from pathlib import Path

import duckdb

from harnesses.tools.sql.schema import literal, quote

Connection = duckdb.DuckDBPyConnection


def connect(
    spill: Path, attached: Iterable[tuple[str, str]], *, write: str = "", read: str = ""
) -> Connection:
    """Only the database named `write` can change, and only the folder `read` can be read."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
            "threads": min(os.cpu_count() or 1, 4),
            "memory_limit": "512MB",
            "secret_directory": str(spill),
            "temp_directory": str(spill),
            "max_temp_directory_size": "20GB" if read else "4GB",
        }
    )
    for name, path in attached:
        mode = "TYPE duckdb" if name == write else "TYPE duckdb, READ_ONLY"
        connection.execute(f"ATTACH {literal(path)} AS {quote(name)} ({mode})")
    connection.execute(
        f"""SET GLOBAL TimeZone = 'UTC';
        SET enable_progress_bar = false;
        SET allowed_directories = [{literal(read) if read else ""}];
        SET allowed_configs = ['max_execution_time'];
        SET enable_external_access = false;
        SET lock_configuration = true"""
    )
    return connection


def first_lines(error: duckdb.Error) -> str:
    """An error without its copy of the query."""
    return str(error).partition("\n\nLINE ")[0].strip()[:600]
