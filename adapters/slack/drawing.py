"""One piece of a post as a message's arguments, in three forms from the richest to the plainest."""

from collections.abc import Iterator
from dataclasses import replace

from adapters import markdown
from adapters.outbound import Buttons, Card, Note, Part, Post, Table, Text
from adapters.slack import Json, cards, tables
from adapters.slack.blocks import MAX_SECTION, actions, mrkdwn_text, note_block, note_mrkdwn, section
from adapters.slack.markup import disarm, escape, fence, inert, mrkdwn, unlink

PREVIEW = 600


def rich_blocks(parts: list[Part]) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        if isinstance(part, Text):
            blocks.append({"type": "markdown", "text": disarm(part.markdown)})
        elif isinstance(part, Table):
            blocks += [tables.table_block(part), *_caption(part)]
        else:
            blocks += cards.card_blocks(part) if isinstance(part, Card) else _simple(part)
    return blocks


def basic_blocks(parts: list[Part], *, foldable: bool = True) -> list[Json]:
    """Only the blocks that every surface and every client has."""
    blocks: list[Json] = []
    for part in parts:
        if isinstance(part, Text):
            blocks += map(section, map(mrkdwn_text, _sections(part.markdown)))
        elif isinstance(part, Table):
            chunks = markdown.split_lines(
                tables.as_text(part), MAX_SECTION - 10, lambda text: len(fence(text)) - 8
            )
            blocks += [*(section(mrkdwn_text(fence(chunk))) for chunk in chunks), *_caption(part)]
        else:
            blocks += (
                cards.basic_card_blocks(part, foldable=foldable) if isinstance(part, Card) else _simple(part)
            )
    return blocks


def _sections(text: str, limit: int = 2500) -> Iterator[str]:
    for piece in markdown.split(text, limit):
        if len(drawn := mrkdwn(piece)) > MAX_SECTION and limit > 120:
            yield from _sections(piece, limit // 2)
        elif drawn.strip():
            yield drawn


def _caption(table: Table) -> list[Json]:
    return [note_block(Note(table.caption))] if table.caption else []


def _simple(part: Part) -> list[Json]:
    if isinstance(part, Buttons):
        return actions(part.buttons)
    return [note_block(part if isinstance(part, Note) else Note(getattr(part, "name", "")))]


def _whole_text(parts: list[Part]) -> str:
    lines = []
    for part in parts:
        if isinstance(part, Text):
            lines.append(mrkdwn(part.markdown))
        elif isinstance(part, Table):
            lines += [fence(tables.as_text(part)), escape(part.caption)]
        elif isinstance(part, Note):
            lines.append(note_mrkdwn(part))
        elif isinstance(part, Card):
            lines.append(escape(part.headline))
    return "\n".join(filter(None, lines)) or "…"


def _preview(parts: list[Part]) -> str:
    """What a notification or a screen reader says: the start of the first part."""
    match parts[0]:
        case Text(text):
            start = mrkdwn(text[:PREVIEW]) + ("…" if len(text) > PREVIEW else "")
        case Table(columns, caption=caption):
            start = escape((caption or f"Table: {', '.join(columns)}")[:PREVIEW])
        case Buttons(buttons):
            start = escape(" · ".join(button.label for button in buttons)[:PREVIEW])
        case Card(headline=text) | Note(text):
            start = escape(text[:PREVIEW])
        case _:
            start = ""
    return start if start.strip() else "…"


def forms(piece: Post, *, edit: bool = False) -> Iterator[Json]:
    """Each is drawn only if Slack refused the one before."""
    parts = piece.parts
    if edit:
        parts = [
            replace(part, markdown=inert(part.markdown)) if isinstance(part, Text) else part for part in parts
        ]
    preview = unlink(_preview(parts)) if edit else _preview(parts)
    yield {"text": preview, "blocks": rich_blocks(parts)}
    yield {"text": preview, "blocks": basic_blocks(parts)}
    # An edit keeps the old blocks unless it is given none.
    yield {"text": unlink(_whole_text(parts)), "blocks": []} if edit else {"text": _whole_text(parts)}
