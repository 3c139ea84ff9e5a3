"""Failures that carry a message fit to show a person."""

from typing import TYPE_CHECKING

from pydantic import ValidationError

if TYPE_CHECKING:
    from harnesses.events import Usage


class HarnessError(Exception):
    """Base of all expected failures. `code` is stable; the message says what to change."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None, usage: "Usage | None" = None) -> None:
        super().__init__(message)
        self.usage = usage
        """What a tool had spent on models when it failed."""
        if code:
            self.code = code


class ConfigError(HarnessError):
    """A team, resource or provider is described wrongly."""

    code = "bad_config"


class ModelError(HarnessError):
    """A model call failed, after any retries."""

    code = "model_error"


class ToolError(HarnessError):
    """A tool call failed. The message goes back to the model, so it must hold no host path or secret."""

    code = "tool_error"


class LimitReached(HarnessError):
    """A limit on steps, time, tokens or spend forbids another model call."""

    code = "limit_reached"


def first_problem(error: ValidationError) -> str:
    """One line for the first thing pydantic refused: the field, then the cure. Never the value."""
    problem = error.errors(include_url=False)[0]
    message = {
        "extra_forbidden": "unknown field; check its spelling or remove it",
        "missing": "is missing; add it",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    field = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    return f"{field}: {message}" if field else message
