"""Parts as rich renderables."""

import re
from typing import assert_never

from markdown_it import MarkdownIt
from rich import box
from rich.console import Group, RenderableType
from rich.markdown import Markdown
from rich.table import Table as Grid
from rich.text import Text as Styled

from adapters.outbound import Card, Note, Table, Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKS = {"queued": "·", "running": "…", "done": "✓", "failed": "✗", "stopped": "■"}


def clean(text: str) -> str:
    """Without control characters, which could rewrite the screen or the clipboard."""
    return _CONTROL.sub("", text)


def quiet(text: str) -> Styled:
    return Styled(clean(text), style="dim")


def draw(part: Text | Note | Table | Card) -> RenderableType:
    match part:
        case Text():
            return _markdown(part.markdown)
        case Note():
            links = " · ".join(f"{link.text} <{link.url}>" if link.url else link.text for link in part.links)
            return quiet(f"{part.text} {links}".strip())
        case Table():
            return _table(part)
        case Card():
            return _card(part)
        case _:
            assert_never(part)


def _markdown(text: str) -> Markdown:
    drawn = Markdown("", hyperlinks=False)
    drawn.parsed = _PARSER.parse(clean(text))  # rich's own parser takes `<name>` for HTML, and drops it
    return drawn


def _table(table: Table) -> RenderableType:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(table.columns):
        right = index < len(table.numeric) and table.numeric[index]
        grid.add_column(Styled(clean(column)), justify="right" if right else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Styled(clean(cell)) for cell in row))
    return Group(grid, quiet(table.caption)) if table.caption else grid


def _card(card: Card) -> RenderableType:
    lines = [f"{'▾' if card.open else '▸'} {card.headline}"]
    if card.open:
        lines += [f"  {line}" for line in card.intro]
        for step in card.steps:
            indent = "  " * (step.depth + 1)
            lines.append(f"{indent}{_MARKS[step.state]} {step.title}")
            details = [
                *step.lines,
                *(text for chip in step.chips for text in (chip.label, chip.detail, chip.code)),
            ]
            lines += [f"{indent}    {line}" for text in details for line in text.splitlines()]
        lines += [f"  {line}" for line in card.outro]
    return quiet("\n".join(lines))
