"""The `slack:` settings, the tokens, and Slack's share of `threadcrew init`."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, HttpUrl

from adapters.base import Adapter, PlatformError
from adapters.platforms import Starter
from adapters.slack.manifest import create_link, manifest

MANIFEST_FILE = "slack-manifest.json"

WHERE = {
    "SLACK_BOT_TOKEN": "the Bot User OAuth Token (xoxb-…) under OAuth & Permissions",
    "SLACK_APP_TOKEN": "an App-Level Token (xapp-…) with connections:write, made under Basic Information",
}
"""Where each token is found, at api.slack.com/apps."""


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    api_url: HttpUrl = HttpUrl("https://slack.com/api/")
    rate_scale: float = Field(1, gt=0)
    """How fast to call, as a multiple of Slack's published limits."""


def configure(options: Mapping[str, Any]) -> Adapter | None:
    checked = Options.model_validate(options)
    bot, app = (os.getenv(name, "").strip() for name in WHERE)
    if not bot and not app:
        return None
    for name, token, other in (("SLACK_BOT_TOKEN", bot, "xapp-"), ("SLACK_APP_TOKEN", app, "xoxb-")):
        if not re.fullmatch(r"[!#-&(-~]+", token) or token.startswith(other):
            raise PlatformError(f"Set {name} to {WHERE[name]}.")
    from adapters.slack.adapter import Slack

    return Slack(bot, app, checked)


def starter() -> Starter:
    steps = [
        f"Create the app with this link, or by pasting {MANIFEST_FILE} at api.slack.com/apps:\n{create_link()}",
        f"Press Install to Workspace. Set SLACK_BOT_TOKEN to {WHERE['SLACK_BOT_TOKEN']}.",
        f"Set SLACK_APP_TOKEN to {WHERE['SLACK_APP_TOKEN']}.",
        "Once `threadcrew serve` runs, send the app a DM, or type /invite @Threadcrew in a channel and mention it.",
    ]
    return Starter(
        "# Slack needs no settings, only SLACK_BOT_TOKEN and SLACK_APP_TOKEN in the environment.\n",
        "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)),
        {MANIFEST_FILE: json.dumps(manifest(), indent=2) + "\n"},
    )
