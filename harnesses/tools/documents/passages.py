"""Cut a document's paragraphs into passages: the pieces that are indexed, ranked and cited."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from harnesses.tools.documents.terms import weight

SHORT = 300
"""A passage under this weight takes in the next paragraph of its section."""
LONG = 2400
"""A paragraph over this weight is cut."""
PIECE = 1200
MAX_HEADING = 150

_BREAKS = [re.compile(pattern) for pattern in (r"[.!?।؟]\s|[。！？]", r"\n", r"\s")]
_SYMBOL_BULLET = re.compile("^[\uf020-\uf0ff](?= )", re.MULTILINE)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ud800-\udfff\ufeff\ufffe]")


@dataclass(slots=True)
class Section:
    """What stands under one heading, or on one page or slide."""

    headings: tuple[str, ...] = ()
    place: str = ""
    """Such as `page 3`, in a format that has no better location."""
    blocks: list["str | Table"] = field(default_factory=list)
    scanned: bool = False
    """It is a picture of text."""


@dataclass(slots=True)
class Table:
    """Rows as lines. The first is repeated in each passage, so that its cells keep their meaning."""

    lines: list[str]

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]]) -> "Table":
        lines = (" | ".join(" ".join(cell.split()) for cell in row) for row in rows)
        return cls([line for line in lines if line.strip("| ")])


@dataclass(frozen=True, slots=True)
class Passage:
    title: str
    """The file's name, from its folder down."""
    number: int
    """Its place in the file, from 1."""
    location: str
    headings: str
    text: str

    @property
    def whole(self) -> str:
        return f"{self.headings}\n{self.text}" if self.headings else self.text


class Outline:
    """Gathers the sections of a format that has headings."""

    def __init__(self) -> None:
        self.sections = [Section()]
        self._open: list[tuple[int, str]] = []

    def heading(self, level: int, text: str) -> None:
        if not (text := " ".join(text.split())):
            return
        if len(text) > MAX_HEADING:
            self.add(text)
            return
        if self._open and self._open[-1][0] >= level:
            self._keep_bare_heading()
        self._open = [*(above for above in self._open if above[0] < level), (level, text)]
        self.sections.append(Section(tuple(text for _, text in self._open)))

    def add(self, block: str | Table) -> None:
        if block.lines if isinstance(block, Table) else block.strip():
            self.sections[-1].blocks.append(block)

    def finish(self) -> list[Section]:
        self._keep_bare_heading()
        return self.sections

    def _keep_bare_heading(self) -> None:
        if not (last := self.sections[-1]).blocks:
            last.blocks += last.headings[-1:]


def cut(title: str, sections: list[Section]) -> list[Passage]:
    titled = len({section.headings[0] for section in sections if section.headings}) == 1
    passages: list[Passage] = []
    for section in sections:
        headings = [_clean(heading) for heading in section.headings]
        # A heading over the whole document says nothing of where in it a passage is.
        location = section.place or " › ".join(headings[titled:] or headings)
        for text in _gather(section.blocks):
            passages.append(Passage(title, len(passages) + 1, location, " › ".join(headings), text))
    return passages


def _clean(text: str) -> str:
    text = text.replace("\v", "\n").replace("\f", "\n").replace("\xa0", " ")
    return _CONTROLS.sub("", text if text.isascii() else _SYMBOL_BULLET.sub("•", text)).strip()


def _gather(blocks: list[str | Table]) -> list[str]:
    texts: list[str] = []
    for block in blocks:
        for piece in _split_table(block) if isinstance(block, Table) else split(_clean(block)):
            if texts and _belong_together(texts[-1], piece):
                texts[-1] += f"\n\n{piece}"
            elif piece:
                texts.append(piece)
    return texts


def _belong_together(first: str, second: str) -> bool:
    one, two = weight(first), weight(second)
    return bool(two) and one + two <= LONG and (one < SHORT or (two < SHORT / 2 and one + two <= PIECE))


def split(text: str) -> Iterator[str]:
    """A paragraph whole or, if it is long, in even pieces that end with a sentence, a line or a word."""
    if (heft := weight(text)) <= LONG:
        yield text
        return
    size, start = len(text) // -(-heft // PIECE), 0
    while len(text) - start > size * 3 // 2:
        found = (pattern.search(text, start + size * 7 // 8, start + size * 5 // 4) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), start + size)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def _split_table(table: Table) -> Iterator[str]:
    header, *rows = map(_clean, table.lines)
    lines, heft = [header], 0
    for row in rows:
        if heft > PIECE:
            yield from split("\n".join(lines))
            lines, heft = [header] if len(header) < PIECE else [], 0
        lines.append(row)
        heft += weight(row) + 1
    yield from split("\n".join(lines))
