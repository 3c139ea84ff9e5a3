"""Discord's Components V2, as JSON, and the limits of one message."""

from collections.abc import Iterator

from adapters.discord.rest import Json
from adapters.markdown import shorten
from adapters.outbound import Button

MAX_CHARACTERS = 3800
MAX_COMPONENTS = 39
"""Discord allows 4,000 and 40. The rest is for the line that explains a reply sent elsewhere."""
MAX_FILES = 10
MAX_FILE_BYTES = 10 * 1024 * 1024
ROW = 5

ACTION_ROW, BUTTON, SELECT, TEXT_INPUT = 1, 2, 3, 4
SECTION, TEXT, GALLERY, FILE, SEPARATOR, CONTAINER, LABEL = 9, 10, 12, 13, 14, 17, 18
_STYLES = {"primary": 1, "plain": 2, "danger": 4}


def text(content: str) -> Json:
    return {"type": TEXT, "content": content}


def button(button: Button) -> Json:
    label = shorten(button.label.strip(), 80) or "…"
    return {"type": BUTTON, "style": _STYLES[button.style], "label": label, "custom_id": button.command}


def rows(buttons: list[Button]) -> list[Json]:
    return [
        {"type": ACTION_ROW, "components": [button(one) for one in buttons[at : at + ROW]]}
        for at in range(0, len(buttons), ROW)
    ]


def section(content: str, beside: Button | None) -> Json:
    if beside is None:
        return text(content)
    return {"type": SECTION, "components": [text(content)], "accessory": button(beside)}


def walk(holder: Json) -> Iterator[Json]:
    """Every component of a message or form, at any depth."""
    inner = (holder.get("component"), holder.get("accessory"))
    for component in (*(holder.get("components") or ()), *filter(None, inner)):
        yield component
        yield from walk(component)
