"""Structured logs on standard error. They hold ids and causes, never secrets or what people wrote."""

import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator
from types import TracebackType
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

# These log URLs, payloads or SQL below WARNING.
_TALKATIVE = (
    "openai",
    "httpx2",
    "httpcore2",
    "slack_sdk",
    "slack_bolt",
    "discord",
    "alembic",
    "mcp",
)
_OURS = ("adapters", "bot", "harnesses", "storage")
_WORDED_FOR_OPERATORS = ("adapters", "storage")
"""Their errors name a setting or a fault, and quote nothing that a person or a model wrote."""
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|PASSWD|KEY$", re.I)
_SHORTEST_SECRET = 8
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/]+@")
_HEADING = re.compile(r"(?:[^:({\[<'\"\n]|(?<=\w)')*")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        first = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = first or error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _describe(error: BaseException) -> str:
    kind = type(error)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if kind.__module__.partition(".")[0] in _WORDED_FOR_OPERATORS:
        name += f": {error}"
    elif isinstance(error, OSError) and error.errno:
        name += f": {os.strerror(error.errno)}"
    return "".join(traceback.format_tb(error.__traceback__)) + name


def _bare_traceback(exc_info: tuple[type[BaseException], BaseException, TracebackType | None]) -> str:
    """Where it happened and of what type. An exception's own words often quote the data that it choked on."""
    return "Traceback:\n" + "\nCaused by:\n".join(map(_describe, _chain(exc_info[1])))


def _headings_only(_: object, __: str, event: EventDict) -> EventDict:
    """Libraries put payloads after a colon or in brackets."""
    event["logger"] = name = event["_record"].name
    if name.partition(".")[0] not in _OURS and (heading := _HEADING.match(event["event"])):
        event["event"] = heading[0].strip()
    return event


def _hiding_secrets(render: Processor) -> Processor:
    found = {value for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    secrets = sorted((value for value in found if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)

    def hide(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        for secret in secrets:
            value = value.replace(secret, "***")
        return _URL_PASSWORD.sub(r"\1***@", value)

    return lambda logger, level, event: render(
        logger, level, {key: hide(value) for key, value in event.items()}
    )


def configure(level: str) -> None:
    """Lines for a terminal, JSON for anything else. THREADCREW_LOG overrides the level.

    At DEBUG, exceptions and libraries are quoted in full, so what people wrote may show.
    """
    number = logging.getLevelNamesMapping().get(os.getenv("THREADCREW_LOG", level).upper(), logging.INFO)
    frank, processors = number <= logging.DEBUG, structlog.processors
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        processors.add_log_level,
        processors.TimeStamper("iso"),
        processors.format_exc_info if frank else processors.ExceptionRenderer(_bare_traceback),
    ]
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    render = _hiding_secrets(plain if sys.stderr.isatty() else processors.JSONRenderer())
    structlog.configure(
        [*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler()
    foreign = shared if frank else [*shared, _headings_only]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=foreign))
    logging.basicConfig(level=number, handlers=[handler], force=True)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # with none, it would print by itself
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(max(number, logging.WARNING))
