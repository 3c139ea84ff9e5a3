"""Slack on loopback: Socket Mode and the Web API, with the real SDK as the client."""

from tests.support.slack.stage import SlackStage

__all__ = ["SlackStage"]
