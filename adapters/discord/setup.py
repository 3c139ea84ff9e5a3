"""Discord's settings and its share of `threadcrew init`. Importing this does not import the SDK."""

import os
import re
from base64 import urlsafe_b64decode
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from adapters.base import Adapter, PlatformError
from adapters.platforms import Starter

API_URL = "https://discord.com/api/v10"
GATEWAY_URL = "wss://gateway.discord.gg/"
PORTAL = "https://discord.com/developers/applications"

PERMISSIONS = {
    "View Channels": 1 << 10,
    "Send Messages": 1 << 11,
    "Send Messages in Threads": 1 << 38,
    "Create Public Threads": 1 << 35,
    "Embed Links": 1 << 14,
    "Attach Files": 1 << 15,
    "Read Message History": 1 << 16,
    "Add Reactions": 1 << 6,
}


class Options(BaseModel):
    """The `discord` section of `threadcrew.yaml`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    guilds: list[Annotated[int, Field(gt=0, lt=2**64)]] = []
    """The servers that are served. Only their members may write DMs."""
    api_url: str = Field(API_URL, pattern=r"^https?://[^\s{}]+$")
    gateway_url: str | None = Field(None, pattern=r"^wss?://\S+$")
    """Left out, it is the one that belongs to `api_url`."""

    @field_validator("guilds", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [] if value is None else value if isinstance(value, list) else [value]


def _token() -> str:
    return os.getenv("DISCORD_TOKEN", "").strip().removeprefix("Bot ")


def configure(options: Mapping[str, Any]) -> Adapter | None:
    checked = Options.model_validate(options)
    if not (token := _token()):
        return None
    if not re.fullmatch(r"[!-~]+", token):
        raise PlatformError("DISCORD_TOKEN holds a space or a character that no token has. Copy it again.")
    from adapters.discord.adapter import DiscordAdapter

    return DiscordAdapter(checked, token)


def invite_link(application: int | str) -> str:
    query = f"client_id={application}&scope=bot+applications.commands&permissions={sum(PERMISSIONS.values())}"
    return f"https://discord.com/oauth2/authorize?{query}"


def guilds_line(ids: list[int]) -> str:
    return f"discord: {{guilds: [{', '.join(map(str, ids)) or 'SERVER_ID'}]}}"


def _application_id() -> str:
    """A token starts with its bot's id, in base64, and a bot shares its id with its application."""
    try:
        id = urlsafe_b64decode(_token().partition(".")[0] + "==").decode("ascii")
    except ValueError:
        return ""
    return id if id.isdecimal() else ""


def starter() -> Starter:
    id = _application_id()
    steps = [
        f"1. Open {PORTAL} and choose New Application.",
        "2. Under Bot, choose Reset Token and set it as DISCORD_TOKEN. Turn on Message Content Intent there,",
        "   so that follow-ups need no mention.",
        "3. Invite the bot"
        + (":" if id else ", with the Application ID from General Information in this link:"),
        f"   {invite_link(id or 'APPLICATION_ID')}",
        "4. Run `threadcrew doctor`. It prints your server's id, which goes in `discord.guilds`.",
    ]
    settings = "discord:\n  guilds: []  # the ids of the servers to answer in; the token is DISCORD_TOKEN\n"
    return Starter(settings, "\n".join(steps))
