"""The settings of a `sql` resource."""

from typing import Annotated, Literal

from pydantic import Field

from harnesses.yaml_files import Strict

SECONDS = 30


class Options(Strict):
    sql: str = Field(min_length=1)
    """A data file, a folder of them, or a database URL."""
    tables: Annotated[list[str], Field(min_length=1)] | None = None
    """If given, the only tables that can be seen and queried."""
    notes: str | dict[str, str] = ""
    """For the model: one text, or a text for each `table` or `table.column`."""
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    """Settles dates such as 03/04/26 where the file does not."""
    decimal: Literal[".", ","] | None = None
    """Settles numbers such as 1.234 where the file does not."""
    timeout: float = Field(SECONDS, gt=0, le=900)
    """Seconds for one query."""
