"""Structured logs on standard error. They hold ids and causes, never secrets or what people wrote."""

import logging
import os
import sys

import structlog

# These log URLs, payloads or SQL below this level.
_TALKATIVE = (
    "openai",
    "httpx2",
    "httpcore2",
    "slack_sdk",
    "slack_bolt",
    "discord",
    "aiosqlite",
    "alembic",
    "mcp",
)


def configure(level: str) -> None:
    """Lines for a terminal, JSON for anything else. THREADCREW_LOG overrides the level."""
    number = logging.getLevelNamesMapping().get(os.getenv("THREADCREW_LOG", level).upper(), logging.INFO)
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    render = plain if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        [*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=shared))
    logging.basicConfig(level=number, handlers=[handler], force=True)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(max(number, logging.WARNING))
