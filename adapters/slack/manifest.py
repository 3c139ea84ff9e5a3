"""The Slack app that Threadcrew needs."""

import json
from urllib.parse import quote

from adapters.slack import Json

SCOPES = {
    "app_mentions:read": "hear mentions",
    "chat:write": "answer",
    "commands": "offer /crew",
    "users:read": "tell members from guests, outsiders and admins",
    "channels:history": "read threads and follow-ups in public channels",
    "groups:history": "read threads and follow-ups in private channels",
    "im:history": "hear DMs",
    "mpim:history": "read threads and follow-ups in group DMs",
    "channels:read": "see who can read a public channel",
    "groups:read": "see who can read a private channel",
    "mpim:read": "see who can read a group DM",
    "im:write": "start a DM",
    "files:read": "read attachments",
    "files:write": "upload charts and CSV files",
    "reactions:read": "count thumbs on answers",
    "reactions:write": "show that a question was seen",
}
"""Each bot scope, and what it is for."""

EVENTS = [
    "app_home_opened",
    "app_mention",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "reaction_added",
    "reaction_removed",
]


def manifest() -> Json:
    command = {
        "command": "/crew",
        "description": "Ask the team, or manage it",
        "usage_hint": "ask TEXT | help",
        "should_escape": True,
    }
    return {
        "display_information": {
            "name": "Threadcrew",
            "description": "An agent team that answers in threads.",
        },
        "features": {
            "bot_user": {"display_name": "Threadcrew", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": sorted(SCOPES)}},
        "settings": {
            "socket_mode_enabled": True,
            "interactivity": {"is_enabled": True},
            "event_subscriptions": {"bot_events": EVENTS},
            "token_rotation_enabled": False,
        },
    }


def create_link() -> str:
    """Opens Slack's "Create an app" dialog with the manifest filled in."""
    compact = json.dumps(manifest(), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
