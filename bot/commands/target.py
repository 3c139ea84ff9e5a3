"""The team or profile that a command is about."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from bot import words
from bot.admin.library import label
from bot.commands.call import Call
from bot.errors import Refusal
from storage.admin.library import Kind, Subject

VERSION = r"v?\d{1,9}"
SHORT = 24
"""A longer name is replaced by a number in a button, whose command has little room."""


def handle(subject: Subject) -> str:
    """How a button or form names it."""
    return label(subject) if len(label(subject)) <= SHORT else f"@{subject.serial}"


def unknown(what: str, name: str, known: Iterable[str]) -> Refusal:
    names = list(known)
    close = get_close_matches(name[:70], names, n=1)
    hint = (
        f"Did you mean `{close[0]}`?"
        if close
        else f"There are: {words.escape(', '.join(names[:30])) or 'none'}."
    )
    return Refusal(f"There is no {what} {words.code(name[:70])}. {hint}", "not_found")


def named(call: Call, kind: Kind, name: str, *, deleted: bool = False) -> Subject | None:
    """By its name, in any case, or by its handle."""
    found = [
        subject
        for subject in call.app.teams.state.subjects.values()
        if (deleted or not subject.deleted)
        and (name == f"@{subject.serial}" or (subject.kind, subject.name.lower()) == (kind, name.lower()))
    ]
    return min(found, key=lambda subject: (subject.name != name, subject.deleted), default=None)


def require(call: Call, kind: Kind, name: str, *, deleted: bool = False) -> Subject:
    if subject := named(call, kind, name, deleted=deleted):
        return subject
    raise unknown(kind, name, (subject.name for subject in call.app.teams.state.all(kind)))


def here(call: Call) -> Subject:
    if name := call.app.teams.name_for(call.place.channel_id):
        return require(call, "team", name)
    raise Refusal(f"No team answers here, so name one: `{call.spec.name} TEAM`.", "no_team")


def target(call: Call, rest: str = "", *, deleted: bool = False) -> tuple[Subject, list[str]]:
    """`[TEAM | profile NAME]`, by default this channel's team, and the words that follow it.

    Those must match the pattern `rest`, which also tells them from a mistyped name.
    """
    given = call.text.split()
    if len(given) > 1 and given[0].lower() == "profile":
        subject, after = require(call, "profile", given[1], deleted=deleted), given[2:]
    elif given and (found := named(call, "team", given[0], deleted=deleted)):
        subject, after = found, given[1:]
    elif not given or re.fullmatch(rest, " ".join(given), re.I):
        subject, after = here(call), given
    else:
        subject, after = require(call, "team", given[0]), []
    if after and not re.fullmatch(rest, " ".join(after), re.I):
        raise call.usage()
    return subject, after


def team(call: Call, rest: str = "") -> tuple[Subject, list[str]]:
    """As `target`, for a command that takes no profile."""
    subject, after = target(call, rest)
    if subject.kind != "team":
        raise call.usage()
    return subject, after


def number(word: str) -> int:
    """Of a word that matched VERSION."""
    return int(word.lstrip("vV"))
