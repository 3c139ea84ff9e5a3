"""Plain text and Markdown."""

import re
from collections.abc import Iterator

import chardet

from harnesses.tools.documents.passages import Outline, Section, Table

_TERMINAL_COLOURS = re.compile(rb"\x1b\[[0-9;]*m")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w -]*:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"[ |:]*-[ |:-]*")
_LINK = re.compile(r"!?\[([^][]*)\]\([^()]*\)")
_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")
_HEADING_MARKUP = re.compile(r"\*+|`|\s#+$|\{#[\w-]+\}$")


def decode(data: bytes) -> str:
    data = _TERMINAL_COLOURS.sub(b"", data)
    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))
    if not found["encoding"]:
        raise ValueError("it is not text")
    return data.decode(found["encoding"], "replace").replace("\r\n", "\n").replace("\r", "\n")


def read_text(data: bytes) -> list[Section]:
    return [Section(blocks=list(re.split(r"\n\s*\n", decode(data))))]


def read_markdown(data: bytes) -> list[Section]:
    text, outline = _EMBEDDED.sub("", decode(data)).lstrip(), Outline()
    if front := _FRONT_MATTER.match(text):
        outline.add(front[1])
        text = text[front.end() :]
    for level, lines in _blocks(text):
        if level:
            outline.heading(level, _HEADING_MARKUP.sub("", _LINK.sub(r"\1", " ".join(lines))))
        elif len(lines) > 2 and "|" in lines[1] and _TABLE_RULE.fullmatch(lines[1]):
            outline.add(Table([lines[0], *lines[2:]]))
        else:
            outline.add("\n".join(lines))
    return outline.finish()


def _blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each block's heading level, or 0, and its lines. Code is one block, and holds no headings.

    A comment that starts a line is left out, as it is from the page that people read.
    """
    lines: list[str] = []
    fence, hidden = "", False
    for line in map(str.rstrip, text.split("\n")):
        if hidden or (not fence and line.lstrip().startswith("<!--")):
            _, closed, line = line.partition("-->")
            hidden = not closed
        if fence:
            lines.append(line)
            if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
                yield 0, lines
                lines, fence = [], ""
        elif opened := _FENCE.match(line):
            fence = opened[1]
            lines.append(line)
        elif heading := _HEADING.match(line):
            yield 0, lines
            yield len(heading[1]), [heading[2]]
            lines = []
        elif _UNDERLINE.fullmatch(line) and len(lines) < 2:
            yield 1 if "=" in line else 2, lines
            lines = []
        elif line:
            lines.append(line)
        else:
            yield 0, lines
            lines = []
    yield 0, lines
