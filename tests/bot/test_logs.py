"""Logs hold no secret and nothing that a person wrote, not even by way of an exception or a library."""

import json
import subprocess
import sys

from tests.support import ROOT

PROGRAM = """
import logging, os, sys, structlog
from adapters.base import PlatformError
from bot import logs

logs.configure("INFO")
said = sys.argv[1]
try:
    try:
        int(said)
    except ValueError as error:
        raise PlatformError("Slack refused the token " + os.environ["SLACK_BOT_TOKEN"]) from error
except PlatformError:
    structlog.get_logger().exception("turn failed", run="r1")
    logging.getLogger("harnesses.gates").exception("tool %s failed: in run %s", "query", "r1")
logging.getLogger("slack_sdk").error(f"Can't send a message (error: x, message: {said})")
logging.getLogger("dbos").warning("Database connection failed: %s", said)
structlog.get_logger().warning("cannot connect", cause="postgresql://me:hunter2@db/crew")
"""


def lines(monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-0123456789")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, "my salary"], cwd=ROOT, capture_output=True, text=True
    )
    assert "xoxb-" not in done.stderr and "hunter2" not in done.stderr
    return [json.loads(line) for line in done.stderr.splitlines()]


def test_a_traceback_says_where_and_what_kind_but_quotes_nobody(monkeypatch):
    ours, tool, slack, dbos, _ = logged = lines(monkeypatch)
    assert "my salary" not in str(logged)
    assert ours["run"] == "r1" and ours["exception"].endswith("ValueError") and "line 10" in ours["exception"]
    assert "Slack refused the token ***" in tool["exception"] and tool["event"].endswith("in run r1")
    assert (slack["event"], dbos["event"]) == ("Can't send a message", "Database connection failed")


def test_debug_quotes_in_full_but_still_hides_secrets(monkeypatch):
    monkeypatch.setenv("THREADCREW_LOG", "debug")
    assert "my salary" in lines(monkeypatch)[0]["exception"]
