"""Block Kit's small pieces."""

from adapters.markdown import shorten
from adapters.outbound import Button, Note
from adapters.slack import Json
from adapters.slack.markup import BREAK, escape, link, literal

MAX_SECTION = 3000
MAX_ELEMENTS = 25


def plain_text(text: str, limit: int = MAX_SECTION) -> Json:
    return {"type": "plain_text", "text": shorten(literal(text), limit) or BREAK, "emoji": False}


def mrkdwn_text(text: str) -> Json:
    """`verbatim` keeps Slack from finding mentions and links of its own accord."""
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def section(text: Json) -> Json:
    return {"type": "section", "text": text}


def note_mrkdwn(note: Note) -> str:
    links = " · ".join(link(each.url, escape(each.text)) for each in note.links)
    return f"{escape(note.text)} {links}".strip()


def note_plain(note: Note) -> str:
    return f"{note.text} {' · '.join(each.text for each in note.links)}".strip()


def note_block(note: Note) -> Json:
    linked = note_mrkdwn(note) if any(each.url for each in note.links) else ""
    element = mrkdwn_text(linked) if 0 < len(linked) <= MAX_SECTION else plain_text(note_plain(note))
    return {"type": "context", "elements": [element]}


def button(each: Button, number: int) -> Json:
    element = {
        "type": "button",
        "action_id": f"command-{number}",
        "text": plain_text(each.label, 75) | {"emoji": True},
        "value": each.command,
    }
    return element if each.style == "plain" else element | {"style": each.style}


def option(label: str, value: str) -> Json:
    return {"text": plain_text(label, 75), "value": value}


def actions(buttons: list[Button]) -> list[Json]:
    elements = [button(each, number) for number, each in enumerate(buttons)]
    return [
        {"type": "actions", "elements": elements[start : start + MAX_ELEMENTS]}
        for start in range(0, len(elements), MAX_ELEMENTS)
    ]
