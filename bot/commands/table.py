"""The command table. It imports nothing heavy, so that `threadcrew --help` is quick."""

import re
from typing import Literal, NamedTuple

Who = Literal["member", "manager", "admin"]


class Spec(NamedTuple):
    name: str
    arguments: str
    summary: str
    handler: str
    """`module:function` under `bot.commands`: an async function from a Call to a Response."""
    who: Who = "member"
    spoken: str | None = ""
    """A pattern for the arguments with which a plain message counts as this command. None for never.

    Keep it narrow: "show me the revenue" is a question. Any command can be spoken as `crew NAME …`.
    """
    listed: bool = True
    """False for what only buttons and forms send."""
    queued: bool = False
    """It needs a model, so it is acknowledged and then run by a worker."""


_ROWS = [
    Spec("ask", "TEXT", "Ask this channel's team.", "thread:ask", spoken=None),
    Spec("help", "", "List what you can do.", "help:show_help"),
    Spec("more", "", 'The next page of the last table; or say "show more".', "pages:more", spoken=None),
    Spec("stop", "", "Stop your turn in this thread.", "thread:stop"),
    Spec("mute", "", "In this thread, answer only when mentioned.", "thread:mute"),
    Spec("unmute", "", "In this thread, answer follow-ups again.", "thread:unmute"),
    Spec("approve", "REQUEST", "Let a waiting tool call run.", "approval:approve", spoken=None, listed=False),
    Spec(
        "deny", "REQUEST [REASON]", "Refuse a waiting tool call.", "approval:deny", spoken=None, listed=False
    ),
    Spec("csv", "RESULT", "Every row of a table, as a file.", "pages:csv", spoken=None, listed=False),
    Spec("card", "RUN fold|unfold", "Fold or unfold a card.", "cards:toggle", spoken=None, listed=False),
    Spec(
        "call",
        "RUN AGENT STEP INDEX [ROW]",
        "A call's input and rows.",
        "cards:call",
        spoken=None,
        listed=False,
    ),
]

TABLE = {row.name: row for row in _ROWS}

_SHOW_MORE = re.compile(
    r"[\W_]*(?:please\W+)?(?:show[\W_]*(?:me\W+)?more|next\W+page)(?:\W+please)?[\W_]*", re.I
)
_PREFIXED = re.compile(r"(?:threadcrew|crew|/crew)\s+(\S.*)", re.I | re.S)
_LONGEST_PHRASE = 300


def split(text: str) -> tuple[str, str]:
    """A command's name, in lower case, and the rest."""
    name, *rest = text.split(maxsplit=1) or [""]
    return name.lower(), rest[0].strip() if rest else ""


def spoken(text: str) -> str | None:
    """The command that a plain message amounts to, if any."""
    text = text.strip()
    if (prefixed := _PREFIXED.fullmatch(text)) and split(prefixed[1])[0] in TABLE:
        return prefixed[1]
    if len(text) > _LONGEST_PHRASE:
        return None
    if _SHOW_MORE.fullmatch(text):
        return "more"
    name, rest = split(text.rstrip(".!?"))
    row = TABLE.get(name)
    if row and row.spoken is not None and re.fullmatch(row.spoken, rest, re.I):
        return f"{name} {rest}".strip()
    return None
