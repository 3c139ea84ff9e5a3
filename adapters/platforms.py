"""The chat platforms. Each has a light `setup` module, so that its SDK is imported only when it has tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol, cast

from adapters.base import Adapter

PLATFORMS = ("slack", "discord")


@dataclass(frozen=True, slots=True)
class Starter:
    """A platform's share of `threadcrew init`."""

    settings: str
    """Lines for `threadcrew.yaml`."""
    steps: str
    """What the operator does next, as plain text."""
    files: Mapping[str, str] = field(default_factory=dict)


class Setup(Protocol):
    def configure(self, options: Mapping[str, Any]) -> Adapter | None:
        """The adapter, or None if no token is set. Raises PlatformError or pydantic's ValidationError."""

    def starter(self) -> Starter: ...


def setup(platform: str) -> Setup:
    return cast(Setup, import_module(f"adapters.{platform}.setup"))
