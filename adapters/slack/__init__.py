"""Slack, over Socket Mode and the Web API. Importing this package, or its `setup`, loads no SDK."""

from typing import Any

Json = dict[str, Any]

PLATFORM = "slack"


def our_id(native: str) -> str:
    return f"{PLATFORM}:{native}"


def native_id(id: str) -> str:
    return id.removeprefix(f"{PLATFORM}:")
