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


def _admin(name: str, arguments: str, summary: str, handler: str, *, queued: bool = False) -> Spec:
    return Spec(name, arguments, summary, handler, "admin", spoken=None, queued=queued)


def _click(name: str, arguments: str, summary: str, handler: str) -> Spec:
    return Spec(name, arguments, summary, handler, spoken=None, listed=False)


_ROWS = [
    Spec("ask", "TEXT", "Ask this channel's team.", "thread:ask", spoken=None),
    Spec("help", "[COMMAND]", "List what you can do.", "help:show_help"),
    Spec("more", "", 'The next page of the last table; or say "show more".', "pages:more", spoken=None),
    Spec("stop", "", "Stop your turn in this thread.", "thread:stop"),
    Spec("mute", "", "In this thread, answer only when mentioned.", "thread:mute"),
    Spec("unmute", "", "In this thread, answer follow-ups again.", "thread:unmute"),
    Spec("home", "", "The teams, starter questions and your recent runs.", "home:home", spoken=None),
    Spec(
        "memory",
        "[show ITEM | erase ITEM | erase all]",
        "List or erase what is remembered about you.",
        "memory:memory",
        spoken=None,
    ),
    Spec("run", "RUN", "Open a run's card.", "runs:run", spoken=None),
    Spec("runs", "[here|mine|failed]", "The runs that you may read.", "runs:runs", "manager", spoken=None),
    Spec("teams", "", "List the teams.", "teams:teams", "manager", spoken=None),
    Spec("bind", "[TEAM|none|default]", "Give this channel its team.", "teams:bind", "manager", spoken=None),
    _admin("show", "[TEAM | profile NAME] [VERSION]", "Describe a team or profile.", "teams:show"),
    _admin("new", "NAME [TEMPLATE] | profile NAME [FROM]", "Start from a template.", "teams:new"),
    _admin("build", "DESCRIPTION", "Make a new team from a description.", "build:build", queued=True),
    _admin("edit", "[TEAM | profile NAME] [PART]", "Change the draft, in forms.", "edit:edit"),
    _admin("export", "[TEAM | profile NAME] [VERSION]", "Get it as a YAML file.", "transfer:export"),
    _admin("import", "[profile] [NAME]", "Save the attached YAML file.", "transfer:import_"),
    _admin("delete", "TEAM | profile NAME", "Delete it. Its history is kept.", "teams:delete"),
    _admin("history", "[TEAM | profile NAME]", "Every version, with who and when.", "versions:history"),
    _admin("diff", "[TEAM | profile NAME] [FROM [TO]]", "What changed between versions.", "versions:diff"),
    _admin("try", "[TEAM] TEXT", "Ask the draft, in private.", "trials:try_", queued=True),
    _admin("compare", "[TEAM] [COUNT]", "Replay questions on live and draft.", "trials:compare", queued=True),
    _admin("publish", "[TEAM | profile NAME]", "Make the draft live.", "versions:publish"),
    _admin("restore", "[TEAM | profile NAME] VERSION", "Make an old version live.", "versions:restore"),
    _admin("reset", "TEAM | profile NAME", "Go back to its file, or to the built-in.", "versions:reset"),
    _admin("profiles", "", "List the profiles, and who uses each.", "profiles:profiles"),
    _admin("tools", "", "Every tool, and the profiles that hide it.", "profiles:tools"),
    _admin("cases", "[TEAM] [add | delete CASE]", "The saved cases that `eval` runs.", "cases:cases"),
    _admin("eval", "[TEAM] [live]", "Run the saved cases on the draft.", "trials:evaluate", queued=True),
    _admin("gaps", "", "Questions that got a thumbs-down or found no source.", "learning:gaps"),
    _admin("verify", "RUN [QUESTION]", "Mark a run's question and SQL as right.", "learning:verify"),
    _admin("usage", "[team|channel|person|model|version] [DAYS]", "Spend and outcomes.", "usage:usage"),
    _admin(
        "budget",
        "[all | team [NAME] | channel [ID] | person ID] [N tokens | $N | off] [daily|monthly]",
        "List, set or lift caps on spend.",
        "budget:budget",
    ),
    _admin("audit", "", "Every admin action and approval.", "audit:audit"),
    _admin(
        "schedule",
        "[add CRON ZONE QUESTION | list | pause ID | resume ID | delete ID]",
        "Ask a question in this channel on a schedule.",
        "schedule:schedule",
    ),
    _admin("forget", "person ID | channel [ID]", "Erase a person's or a channel's data.", "forget:forget"),
    _admin("status", "", "The health of each part.", "status:status"),
    _click("approve", "REQUEST", "Let a waiting tool call run.", "approval:approve"),
    _click("deny", "REQUEST [REASON]", "Refuse a waiting tool call.", "approval:deny"),
    _click("csv", "RESULT", "Every row of a table, as a file.", "pages:csv"),
    _click("card", "RUN fold|unfold", "Fold or unfold a card.", "cards:toggle"),
    _click("call", "RUN AGENT STEP INDEX [ROW]", "A call's input and rows.", "cards:call"),
    _click("rate", "RUN up|down [REASON]", "Say whether a run worked.", "learning:rate"),
    _click("starter", "TEAM VERSION NUMBER", "Ask one of a team's starter questions.", "home:starter"),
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
