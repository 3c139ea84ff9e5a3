"""A stored message as a person would see it. It shares no code with the adapter."""

import html
import re

from markdown_it import MarkdownIt

from tests.support.slack.rules import walk
from tests.support.stage import Seen

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_TOKEN = re.compile(r"<[!@][^\s<>]+>")
_BARE = re.compile(r"(?<!\w)@(?:here|channel|everyone)\b")
_URL = re.compile(r"https?://\S|\w\.example[/?]\w|\w\.\w+\.example")


def _inlines(markdown):
    return [token.children or [token] for token in _MARKDOWN.parse(markdown) if token.content]


def _markdown_text(markdown):
    def shown(token):
        return "\n" if token.type.endswith("break") else token.content

    return "\n".join("".join(map(shown, line)) for line in _inlines(markdown))


def _mrkdwn_text(text):
    return html.unescape(re.sub(r"<(?:[^<>|]*\|)?([^<>]*)>", r"\1", text))


def _lines(blocks):
    for node in walk([block for block in blocks if block["type"] != "actions"]):
        match node.get("type"):
            case "markdown":
                yield _markdown_text(node["text"])
            case "mrkdwn":
                yield _mrkdwn_text(node["text"])
            case "plain_text" | "text":
                yield node["text"]
            case "plan" | "task_card":
                yield node["title"]
            case "table":
                yield from (" | ".join(cell["text"] for cell in row) for row in node["rows"])


def controls(message):
    """Buttons and menus, by label."""
    elements = [
        e for block in message.get("blocks", ()) if block["type"] == "actions" for e in block["elements"]
    ]
    return [((element.get("text") or element["placeholder"])["text"], element) for element in elements]


def _pings(message):
    nodes = list(walk(message.get("blocks", [])))
    markdown = [node["text"] for node in nodes if node.get("type") == "markdown"]
    mrkdwn = [message.get("text", ""), *(node["text"] for node in nodes if node.get("type") == "mrkdwn")]
    if any(_TOKEN.search(text) or _BARE.search(text) for text in markdown + mrkdwn):
        return True
    if any(node.get("type") in ("user", "broadcast", "usergroup") or "image_url" in node for node in nodes):
        return True
    tokens = [token for text in markdown for line in _inlines(text) for token in line]
    if any(token.type == "image" for token in tokens):
        return True
    linked = any(
        token.type == "link_open" or (token.type == "text" and _URL.search(token.content)) for token in tokens
    )
    return bool(message.get("_unfurls") and (linked or _URL.search(message.get("text", ""))))


def see(message, files):
    blocks = message.get("blocks") or []
    text = "\n".join(_lines(blocks)) if blocks else _mrkdwn_text(message.get("text", ""))
    rows = [row for block in blocks if block["type"] == "table" for row in block["rows"][1:]]
    return Seen(
        message.get("ts") or message["id"],
        text.replace("\u200b", ""),
        [[cell["text"].replace("\u200b", "") for cell in row] for row in rows],
        [label for label, _ in controls(message)],
        {file["name"]: files[file["id"]]["_data"] for file in message.get("files", ())},
        _pings(message),
    )
