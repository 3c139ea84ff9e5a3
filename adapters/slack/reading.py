"""A Slack message, from an event or from history, in the neutral vocabulary."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adapters.inbound import Attachment, Message, Remark
from adapters.slack import Json, our_id
from adapters.slack.directory import Directory
from adapters.slack.files import Files
from adapters.slack.markup import unescape

WRITTEN = {None, "file_share", "thread_broadcast", "me_message", "bot_message"}
"""The subtypes of what someone wrote. The rest are edits, deletions, joins and the like."""
MAX_NAMES = 10
"""Mentions looked up for one message. Further ones keep their ids."""

_TOKEN = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_PERSON = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")
_GROUP = re.compile(r"<!(?:here|channel|everyone|subteam)\b")


def message_id(channel: str, ts: str) -> str:
    return our_id(f"{channel}:{ts}")


def to_markdown(text: str, names: dict[str, str]) -> str:
    """Slack's tokens and escapes as what the writer saw. `names` are by user id."""

    def token(match: re.Match[str]) -> str:
        target, label = match[1], match[2]
        if target[0] == "@":
            return f"@{names.get(target[1:]) or label or target[1:]}"
        if target[0] == "#":
            return f"#{label or target[1:]}"
        if target[0] == "!":
            return label or f"@{target[1:]}"
        # Slack makes a link of anything like a host name, such as orders.total in SQL.
        typed = label in (target, re.sub(r"^\w+:(//)?", "", target))
        return label if typed else f"[{label}]({target})" if label else target

    return unescape(_TOKEN.sub(token, text))


class Reader:
    def __init__(self, directory: Directory, files: Files) -> None:
        self._directory, self._files = directory, files

    def is_written(self, raw: Json) -> bool:
        """By someone other than us."""
        return raw.get("subtype") in WRITTEN and bool(_author(raw)) and not self._directory.is_ours(raw)

    async def message(self, raw: Json, channel: str, shared: bool | None = None) -> Message:
        """`shared` is looked up if it is not given."""
        us, ts = self._directory.user, raw["ts"]
        thread, text = raw.get("thread_ts") or ts, raw.get("text") or ""
        place = self._directory.bare_place(channel, thread, _author(raw), ts)
        mentioned = set(_PERSON.findall(text))
        addressed = place.direct or us in mentioned or raw.get("type") == "app_mention"
        to_others = bool(mentioned - {us} or _GROUP.search(text))
        # Most of a channel's talk is not for us, and must cost no calls.
        look_up = addressed or (thread != ts and not to_others)
        place = (
            await self._directory.with_readers(place, shared)
            if look_up
            else replace(place, shared=bool(shared))
        )
        return Message(
            message_id(channel, ts),
            place,
            await self.text(_whole_text(raw), look_up=look_up),
            addressed,
            in_thread=thread != ts,
            to_others=to_others,
            from_bot=_is_bot(raw),
            attachments=await self._attachments(raw) if look_up else (),
        )

    async def remark(self, raw: Json, channel: str) -> Remark:
        bot = raw.get("username") or (raw.get("bot_profile") or {}).get("name")
        author = bot if bot and _is_bot(raw) else await self._directory.name(_author(raw))
        text = await self.text(_whole_text(raw))
        return Remark(
            message_id(channel, raw["ts"]), author, text, float(raw["ts"]), await self._attachments(raw)
        )

    async def text(self, text: str, *, look_up: bool = True) -> str:
        text = re.sub(rf"<@{self._directory.user}(?:\|[^<>]*)?>[,:]?[ \u00a0]?", "", text)
        users = list(dict.fromkeys(_PERSON.findall(text)))[:MAX_NAMES] if look_up else []
        return to_markdown(text, {user: await self._directory.name(user) for user in users}).strip()

    async def _attachments(self, raw: Json) -> list[Attachment]:
        holders = [raw, *(raw.get("attachments") or ())]
        return [await self._files.describe(file) for holder in holders for file in holder.get("files") or ()]


def _author(raw: Json) -> str:
    return str(raw.get("user") or raw.get("bot_id") or "")


def _is_bot(raw: Json) -> bool:
    return bool(raw.get("bot_id")) or raw.get("subtype") == "bot_message"


def _whole_text(raw: Json) -> str:
    """The text, with what else the message shows: forwarded messages, pasted tables, an app's blocks."""
    text = raw.get("text") or ""
    # A person's `text` already holds their rich_text block.
    blocks = [block for block in raw.get("blocks") or () if not (text and block.get("type") == "rich_text")]
    parts = [text, *(shown for block in blocks if (shown := _block_text(block)) != text)]
    parts += map(_attachment_text, raw.get("attachments") or ())
    return "\n\n".join(filter(None, parts))


def _attachment_text(attachment: Json) -> str:
    lines = [attachment.get(name) for name in ("pretext", "title", "text")]
    lines += [
        f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or ()
    ]
    lines += map(_block_text, attachment.get("blocks") or ())
    body = "\n".join(filter(None, lines))
    if attachment.get("is_share") or attachment.get("is_msg_unfurl"):
        source = f"Forwarded from {attachment.get('author_name') or 'someone'}:"
    elif attachment.get("from_url"):
        source = "Link preview:"
    else:
        return body
    return "\n> ".join([source, *body.splitlines()]) if body else ""


def _block_text(block: Json) -> str:
    if block.get("type") not in ("table", "data_table"):
        return "" if block.get("type") == "actions" else "\n".join(_texts(block))
    rows = [
        [" ".join(_texts(cell)).replace("|", r"\|").replace("\n", " ") for cell in row]
        for row in block["rows"]
    ]
    rows[1:1] = [["---"] * len(rows[0])] if rows else []
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _texts(item)
    elif isinstance(node, dict):
        if node.get("type") in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
            yield "".join(_texts(node.get("elements")))
        elif isinstance(node.get("text"), str):
            yield node["text"]
        elif leaf := {"raw_number": "value", "link": "url"}.get(node.get("type", "")):
            yield str(node.get(leaf, ""))
        elif node.get("type") == "user":
            yield f"<@{node.get('user_id')}>"
        else:
            yield from _texts([node.get(name) for name in ("text", "fields", "elements")])
