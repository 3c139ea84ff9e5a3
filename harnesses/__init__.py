"""Run a turn of an agent team and yield its events. Needs no bot, database or queue.

Each name is imported when first used, so that importing one module of this package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harnesses.conversation import Conversation as Conversation
    from harnesses.crew import Crew as Crew
    from harnesses.errors import ConfigError as ConfigError
    from harnesses.errors import HarnessError as HarnessError
    from harnesses.errors import ToolError as ToolError
    from harnesses.events import Output as Output
    from harnesses.harness import Harness as Harness
    from harnesses.profiles import Profile as Profile
    from harnesses.result import Result as Result
    from harnesses.run import Limits as Limits
    from harnesses.run import Turn as Turn
    from harnesses.supervisor import Decision as Decision
    from harnesses.supervisor import LocalSupervisor as LocalSupervisor
    from harnesses.supervisor import Supervisor as Supervisor
    from harnesses.team import Specialist as Specialist
    from harnesses.team import Team as Team
    from harnesses.tools.base import Context as Context
    from harnesses.tools.functions import tool as tool

_MODULES = {
    "conversation": ("Conversation",),
    "crew": ("Crew",),
    "errors": ("ConfigError", "HarnessError", "ToolError"),
    "events": ("Output",),
    "harness": ("Harness",),
    "profiles": ("Profile",),
    "result": ("Result",),
    "run": ("Limits", "Turn"),
    "supervisor": ("Decision", "LocalSupervisor", "Supervisor"),
    "team": ("Specialist", "Team"),
    "tools.base": ("Context",),
    "tools.functions": ("tool",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
