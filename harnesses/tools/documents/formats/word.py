"""DOCX, as it reads with its tracked changes accepted.

This walks the XML, since python-docx's paragraphs leave out insertions, form fields and text boxes.
"""

import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml

from harnesses.tools.documents.formats.office import unpacking
from harnesses.tools.documents.passages import Outline, Section, Table

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_TEXT = {f"{W}t", "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"}
_MARKS = {f"{W}tab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}p": "\n", f"{W}noBreakHyphen": "-"}
_SKIPPED = {
    *(f"{W}del", f"{W}moveFrom", f"{W}pPr"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_BODY_LEVEL = 10


def read_docx(data: bytes) -> list[Section]:
    with unpacking(data, "DOCX") as file:
        document = docx.Document(file)
        levels, notes, outline = _levels(document.styles.element), _notes(document), Outline()
        for block in _within(document.element.body, "p", "tbl"):
            if block.tag == f"{W}tbl":
                outline.add(_table(block, notes))
                continue
            level = _level(block, levels.get(_value(block, "pPr", "pStyle"), _BODY_LEVEL))
            if level < _BODY_LEVEL:
                outline.heading(level, _text(block, {}))
            else:
                outline.add(_text(block, notes))
        return outline.finish()


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The nearest elements with these names, through whatever wraps them."""
    for child in parent.iterchildren("*"):
        if child.tag.removeprefix(W) in names:
            yield child
        elif child.tag not in _SKIPPED:
            yield from _within(child, *names)


def _value(element: Any, *path: str) -> str:
    found = element.find("/".join(W + name for name in path))
    return "" if found is None else str(found.get(f"{W}val", "on"))


def _level(element: Any, inherited: int) -> int:
    own = _value(element, "pPr", "outlineLvl")
    return int(own) + 1 if own.isdecimal() else inherited


def _levels(styles: Any) -> dict[str, int]:
    """Each style's heading level. Ids are in the author's language, but built-in names are always English."""
    levels: dict[str, int] = {}
    for style in styles.iterchildren(f"{W}style"):
        level = levels.get(_value(style, "basedOn"), _BODY_LEVEL) or _BODY_LEVEL
        if named := re.fullmatch(r"title|heading (\d)", _value(style, "name").lower()):
            level = int(named[1] or 0)
        levels[style.get(f"{W}styleId")] = _level(style, level)
    return levels


def _notes(document: Any) -> dict[tuple[str, str], str]:
    """Footnotes and endnotes, by the tag and id of their references."""
    return {
        (f"{note.tag}Reference", note.get(f"{W}id")): _text(note, {}).strip()
        for link in document.part.rels.values()
        if link.reltype.endswith(("/footnotes", "/endnotes"))
        for note in parse_xml(link.target_part.blob).iterchildren("*")
    }


def _text(element: Any, notes: dict[tuple[str, str], str]) -> str:
    parts = []
    for child in element.iterchildren("*"):
        if (tag := child.tag) in _TEXT:
            parts.append(child.text or "")
        elif tag.endswith("noteReference"):
            note = notes.get((tag, child.get(f"{W}id")))
            parts.append(f" [{note}]" if note else "")
        elif tag not in _SKIPPED and tag != f"{W}rPr":
            parts.append(_MARKS.get(tag, "") + _text(child, notes))
    return "".join(parts)


def _table(table: Any, notes: dict[tuple[str, str], str]) -> Table:
    rows: list[list[str]] = []
    for row in _within(table, "tr"):
        cells: list[str] = []
        for cell in _within(row, "tc"):
            merged = _value(cell, "tcPr", "vMerge") in ("on", "continue") and rows
            cells.append("".join(rows[-1][len(cells) :][:1]) if merged else _text(cell, notes))
            cells += [""] * (min(int(_value(cell, "tcPr", "gridSpan") or 1), 64) - 1)
        rows.append(cells)
    return Table.of(rows)
