"""Passages as the model reads them, and as the reader sees them cited."""

import posixpath
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from harnesses.events import Output, Source, Usage
from harnesses.tools.documents.passages import Passage
from harnesses.tools.documents.terms import overlap

URL_FIELDS = ("path", "stem", "anchor", "page")
_SENTENCE_START = re.compile(r"^|(?<=[.!?]\s)|(?<=[。！？\n])")
_LEAST = 200


def link(template: str, passage: Passage) -> str:
    if not template:
        return ""
    paged = re.fullmatch(r"(?:page|slide) (\d+)", passage.location)
    heading = "" if paged else passage.location.rpartition(" › ")[2]
    url = template.format(
        path=quote(passage.title),
        stem=quote(posixpath.splitext(passage.title)[0]),
        anchor=quote(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")),
        page=paged[1] if paged else "1",
    )
    return url.removesuffix("#")


def excerpt(text: str, question: str, room: int) -> str:
    """The stretch of a passage that has most to do with the question."""
    starts = [match.start() for match in _SENTENCE_START.finditer(text)]
    size = room - 4
    start = max(starts[:: 1 + len(starts) // 20], key=lambda at: overlap(question, text[at : at + size]))
    return f"{'… ' if start else ''}{text[start : start + size]}{' …' if start + size < len(text) else ''}"


@dataclass(slots=True)
class Sheet:
    """One output, filled up to its room. Exactly what the model is given is named as a source."""

    room: int
    parts: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage | None = None
    model: str = ""

    def write(self, text: str, source: Source | None = None) -> bool:
        """False, with nothing written, if it does not fit."""
        if len(text) > self.room:
            return False
        self.parts.append(text)
        self.room -= len(text) + 2
        if source and source not in self.sources:
            self.sources.append(source)
        return True

    def quote(self, passage: Passage, shelf: str, url: str, *, cut_for: str | None = None) -> bool:
        """With `cut_for`, a question, a passage that is too long is cut to fit."""
        place = passage.headings if passage.location in passage.headings else passage.location
        label = f"[{shelf}{passage.title}#{passage.number}] {place}".rstrip()
        text, room = passage.text, self.room - len(label) - 1
        if cut_for is not None and len(text) > room >= _LEAST:
            text = excerpt(text, cut_for, room)
        return self.write(f"{label}\n{text}", Source(passage.title, passage.location, link(url, passage)))

    def warn(self, note: str) -> None:
        self.notes.append(note)
        self.write(note)

    def pay(self, model: str, usage: Usage) -> None:
        """If folders use different models, all of it is put down to the last."""
        self.model, self.usage = model, self.usage or Usage()
        self.usage.add(usage)

    def output(self) -> Output:
        return Output(
            "\n\n".join(self.parts), self.sources, notes=self.notes, usage=self.usage, model=self.model
        )
