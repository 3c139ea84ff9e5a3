"""PPTX: each slide's text, tables and speaker's notes."""

from collections.abc import Iterator
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from harnesses.tools.documents.formats.office import unpacking
from harnesses.tools.documents.passages import MAX_HEADING, Section, Table


def read_pptx(data: bytes) -> list[Section]:
    with unpacking(data, "PPTX") as file:
        return [_slide(slide, number) for number, slide in enumerate(pptx.Presentation(file).slides, 1)]


def _slide(slide: Any, number: int) -> Section:
    title = slide.shapes.title
    heading = " ".join(title.text_frame.text.split()) if title is not None and title.has_text_frame else ""
    blocks = list(_blocks(slide.shapes))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
        blocks.append(notes.text)
    return Section((heading[:MAX_HEADING],) if heading else (), f"slide {number}", blocks)


def _blocks(shapes: Any) -> Iterator[str | Table]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            table = Table.of([cell.text for cell in row.cells] for row in shape.table.rows)
            if table.lines:
                yield table
