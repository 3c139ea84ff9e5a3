"""A stored message as a person would read it."""

import re

from wcwidth import iter_graphemes, wcswidth

from tests.support.discord.rules import components
from tests.support.stage import Seen

_CODE = re.compile(r"```\w*\n(.*?)\n```", re.S)
_ESCAPES = re.compile(r"(```.*?```|(?<!\\)`[^`\n]+`)|\\([^\w\s]|_)|^-# ", re.S | re.M)


def source(stored):
    """Its Markdown, as sent."""
    texts = [stored.json["content"], *(part.get("content") for part in components(stored.json))]
    return "\n".join(filter(None, texts))


def read(stored):
    markdown = source(stored)
    text = _ESCAPES.sub(lambda found: found[1] or found[2] or "", markdown).replace("\u200b", "")
    rows = [row for block in _CODE.findall(markdown) for row in _rows(block.replace("\u200b", ""))]
    buttons = [part["label"] for part in components(stored.json) if part["type"] == 2]
    return Seen(stored.json["id"], text, rows, buttons, dict(stored.files), stored.pings)


def _rows(block):
    lines = block.split("\n")
    if re.fullmatch("─+", lines[0]):
        records = re.split("^─+\n", block, flags=re.M)[1:]
        return [[line.partition(":")[2].strip() for line in record.splitlines()] for record in records]
    if len(lines) > 1 and re.fullmatch("-[- ]*", lines[1]):
        spans = [found.span() for found in re.finditer("-+", lines[1])]
        return [_cells(line, spans) for line in lines[2:]]
    return []


def _cells(line, spans):
    """By where they stand on the screen, so a table that is out of line reads wrong."""
    if not line.isascii():
        line = [slot for sign in iter_graphemes(line) for slot in [sign, ""][: max(wcswidth(sign), 0)]]
    return ["".join(line[start:end]).strip() for start, end in spans]
