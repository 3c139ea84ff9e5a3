"""`/crew`. Discord allows only 25 subcommands, so the name is an option that completes as it is typed."""

import re
from collections.abc import Iterator, Sequence

import structlog
from discord.http import Route

from adapters.base import CommandHint
from adapters.discord.directory import our_id
from adapters.discord.incoming import to_attachment, with_names
from adapters.discord.rest import Json, Refused, Rest
from adapters.inbound import Attachment
from adapters.markdown import shorten

log = structlog.get_logger()

STRING, ATTACHMENT = 3, 11
MAX_CHOICES = 25

CREW: Json = {
    "name": "crew",
    "type": 1,
    "description": "Ask the team, or give it a command",
    "contexts": [0, 1],  # in servers, and in DMs with the bot
    "options": [
        {
            "type": STRING,
            "name": "command",
            "description": "Such as: ask How did March go?",
            "required": True,
            "autocomplete": True,
        },
        {"type": STRING, "name": "text", "description": "The question, or the rest of the command"},
        {"type": ATTACHMENT, "name": "file", "description": "An image or file for the team to read"},
    ],
}


async def sync(rest: Rest, application: int | None) -> None:
    """Register `/crew`, unless Discord already has it as it is. Other commands of the application go."""
    path = "/applications/{application_id}/commands"
    try:
        present = await rest.call(Route("GET", path, application_id=application))
    except Refused:
        present = None
    if not _holds(present, [CREW]):
        await rest.call(Route("PUT", path, application_id=application), [CREW])
        log.info("discord command registered", command="/crew")


def _holds(found: object, wanted: object) -> bool:
    """Discord adds fields of its own, such as ids and versions."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return all(_holds(found.get(name), value) for name, value in wanted.items())
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_holds, found, wanted))
    return found == wanted


def _options(holder: Json) -> Iterator[Json]:
    """The command's name comes first, in whatever order the options were filled in."""
    for option in sorted(holder.get("options") or (), key=lambda option: option["name"] != "command"):
        yield option
        yield from _options(option)


def typed(data: Json) -> tuple[str, list[Attachment]]:
    """A picked person or channel becomes its id, as the settings write it; in a question, a person's name."""
    words = [option.get("value", option["name"]) for option in _options(data) if option["type"] != ATTACHMENT]
    text, resolved = " ".join(map(str, words)).strip(), data.get("resolved") or {}
    if re.match(r"ask\s", text, re.I):
        text = with_names(text, (resolved.get("users") or {}).values())
    else:
        text = re.sub(r"<(?:@!?|#)(\d+)>", lambda picked: our_id(picked[1]), text)
    return text, [to_attachment(file) for file in (resolved.get("attachments") or {}).values()]


def complete(data: Json, hints: Sequence[CommandHint]) -> list[Json]:
    """Nothing once arguments follow the name: Enter would take a suggestion in place of what was typed."""
    start = next((str(option["value"]) for option in _options(data) if option.get("focused")), "")
    start = start.lstrip().lower()
    fitting = sorted(
        (hint for hint in hints if start in hint.name), key=lambda h: not h.name.startswith(start)
    )
    return [
        {
            "name": shorten(f"{f'{hint.name} {hint.arguments}'.strip()} · {hint.summary}", 100),
            "value": hint.name,
        }
        for hint in fitting[:MAX_CHOICES]
    ]
