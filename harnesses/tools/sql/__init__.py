"""The analyst's `query` tool, over data files, databases, a thread's uploads and a channel's scratch store.

The names are imported when first used, so that a child process does not load the harness.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harnesses.tools.sql.resource import Scratch as Scratch
    from harnesses.tools.sql.resource import SqlSource as SqlSource
else:

    def __getattr__(name: str) -> Any:
        if name not in ("Scratch", "SqlSource"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.resource"), name)
