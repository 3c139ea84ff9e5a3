"""A Discord message, from the socket or from history, in the neutral vocabulary."""

import re
from collections.abc import Iterable, Iterator

from discord.utils import snowflake_time

from adapters.discord.directory import display_name, our_id
from adapters.discord.rest import Json
from adapters.discord.widgets import walk
from adapters.inbound import Attachment, Message, Place, Remark

WRITTEN_TYPES = (0, 19, 20, 23)
"""A message, a reply, or an app's answer to a command. The rest are notices, such as "pinned a message"."""
FORWARD = 1

_USER = re.compile(r"<@!?(\d+)>")
_EMOJI = re.compile(r"<a?(:\w+:)\d+>")


def is_from_others(event: Json, me: str) -> bool:
    return event.get("type", 0) in WRITTEN_TYPES and str(event["author"]["id"]) != me


def to_message(event: Json, place: Place, me: str, own_roles: list[str]) -> Message:
    author, replied = event["author"], _replied_to(event)
    mentioned = {str(user["id"]) for user in event.get("mentions") or ()}
    if replied:
        mentioned.add(str(replied["author"]["id"]))
    text, attachments = _text(event, me, own_roles), _attachments(event)
    if replied and is_from_others(replied, me):
        if quoted := _text(replied, me, []):
            text = f"{text}\n\n{_quote(display_name(replied['author']) + ' wrote:', quoted)}".strip()
        attachments += _attachments(replied)
    other_roles = set(map(str, event.get("mention_roles") or ())) - set(own_roles)
    return Message(
        our_id(event["id"]),
        place,
        text,
        addressed=place.direct or me in mentioned or bool(own_roles),
        in_thread=bool(place.thread),
        to_others=bool(mentioned - {me, str(author["id"])} or other_roles or event.get("mention_everyone")),
        from_bot=bool(author.get("bot") or event.get("webhook_id")),
        attachments=attachments,
    )


def to_remark(event: Json, me: str) -> Remark:
    at = snowflake_time(int(event["id"])).timestamp()
    return Remark(
        our_id(event["id"]), display_name(event["author"]), _text(event, me, []), at, _attachments(event)
    )


def to_attachment(file: Json) -> Attachment:
    return Attachment(file.get("filename") or "file", file["url"], file.get("size") or 0)


def _replied_to(event: Json) -> Json | None:
    forwarded = (event.get("message_reference") or {}).get("type") == FORWARD
    return None if forwarded else event.get("referenced_message")


def _forwarded(event: Json) -> list[Json]:
    return [snapshot["message"] for snapshot in event.get("message_snapshots") or ()]


def _quote(heading: str, text: str) -> str:
    return "\n".join(f"> {line}" for line in [heading, *text.splitlines()])


def with_names(content: str, users: Iterable[Json]) -> str:
    """Mentions and a server's own emoji, as a reader sees them."""
    names = {str(user["id"]): display_name(user, user.get("member")) for user in users}
    return _EMOJI.sub(r"\1", _USER.sub(lambda user: f"@{names.get(user[1], user[1])}", content))


def _text(event: Json, me: str, own_roles: list[str]) -> str:
    content = event.get("content") or ""
    for ours in (f"<@!?{me}>", *(f"<@&{role}>" for role in own_roles)):
        content = re.sub(f"{ours}[,:]? ?", "", content)
    blocks = [with_names(content, event.get("mentions") or ()).strip(), *_other_text(event)]
    blocks += [_quote("Forwarded:", _text(message, me, [])) for message in _forwarded(event)]
    return "\n\n".join(filter(None, blocks))


def _other_text(event: Json) -> Iterator[str]:
    """What polls and other bots' messages say. A link's preview is not the author's, so it is left out."""
    if poll := event.get("poll"):
        answers = (f"- {answer['poll_media'].get('text', '')}" for answer in poll.get("answers", ()))
        yield "\n".join([f"Poll: {poll['question'].get('text', '')}", *answers])
    for embed in event.get("embeds") or ():
        if embed.get("type", "rich") == "rich":
            fields = (f"{field['name']}: {field['value']}" for field in embed.get("fields", ()))
            yield "\n".join(filter(None, [embed.get("title"), embed.get("description"), *fields]))
    yield from (component.get("content", "") for component in walk(event))


def _attachments(event: Json) -> list[Attachment]:
    found = [to_attachment(file) for file in event.get("attachments") or ()]
    for sticker in event.get("sticker_items") or ():
        found.append(Attachment(sticker.get("name", "sticker"), "", problem="it is a sticker"))
    return found + [file for message in _forwarded(event) for file in _attachments(message)]
