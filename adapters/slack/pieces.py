"""A post as pieces that each fit one message."""

from collections.abc import Iterator

from adapters import markdown
from adapters.outbound import Card, Note, Part, Post, Table, Text, Upload
from adapters.slack import cards, tables
from adapters.slack.blocks import note_plain
from adapters.slack.markup import most_growth

MAX_TEXT = 8_000
"""Of one Text. Slack takes 12,000, but has refused streams near 11 KB, and escapes take room."""
MAX_MARKDOWN = 11_500
"""Of one Text once it is escaped, and of all that a message says."""
MAX_NOTE = 2_000
MAX_PARTS = 12
"""A part may be several of a message's 50 blocks."""
_NOT_AFTER = {"table": "table", "card": "card", "text": "table"}
"""A message holds one table and one card at most. Slack may draw the table last, under any text that follows it."""


def text_size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _escaped_size(text: str) -> int:
    return markdown.utf16_size(text) + most_growth(text)


def _texts(text: str, limit: int = MAX_TEXT) -> Iterator[Text]:
    for piece in markdown.split(text, limit, text_size):
        if _escaped_size(piece) <= MAX_MARKDOWN:
            yield Text(piece)
        else:
            yield from _texts(piece, limit // 2)


def _small_parts(parts: list[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, Text):
            for cut in markdown.cut_tables(part.markdown):
                yield from _texts(cut.markdown) if isinstance(cut, Text) else tables.split(cut)
        elif isinstance(part, Table):
            yield from tables.split(part) if part.columns else [Note(part.caption)]
        elif isinstance(part, Note) and len(text := note_plain(part)) > MAX_NOTE:
            yield from map(Note, markdown.split_lines(text, MAX_NOTE))
        else:
            yield part


def _size(part: Part) -> int:
    if isinstance(part, Text):
        return _escaped_size(part.markdown)
    if isinstance(part, Table):
        return tables.size(part)
    if isinstance(part, Card):
        return len(cards.details(part))
    return len(note_plain(part)) if isinstance(part, Note) else 0


def split(post: Post) -> list[Post]:
    """A file is a message of its own. The notes and buttons after it stay with the text, to spare a message."""
    pieces: list[Post] = []
    held: list[Part] = []
    files: list[Post] = []
    used = 0
    for part in _small_parts(post.parts):
        if isinstance(part, Upload):
            files.append(Post([part]))
            continue
        size = _size(part)
        barred = _NOT_AFTER.get(part.kind)
        misplaced = any(other.kind == barred for other in held)
        full = size and (used + size > MAX_MARKDOWN or len(held) >= MAX_PARTS)
        if misplaced or full or len(held) >= 2 * MAX_PARTS or (files and isinstance(part, Text | Table)):
            pieces += [Post(held), *files]
            held, files, used = [], [], 0
        held.append(part)
        used += size
    return [piece for piece in (*pieces, Post(held), *files) if piece.parts]
