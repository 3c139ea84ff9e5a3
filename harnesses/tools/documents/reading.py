"""Turn files into passages. This runs in a child process: a parser may hang or crash."""

import os
from dataclasses import dataclass, field
from pkgutil import resolve_name

from harnesses.tools.documents import formats
from harnesses.tools.documents.passages import Passage, Section, cut


@dataclass(slots=True)
class Reading:
    problem: str = ""
    """Why the file, or a part of it, was not read."""
    passages: list[Passage] = field(default_factory=list)


def read(name: str, content: str | bytes) -> Reading:
    """`content` is a path, or the bytes."""
    try:
        sections = _sections(formats.suffix(name), content)
    except ValueError as error:
        return Reading(str(error))
    passages = cut(name, sections)
    if sum(len(passage.text) for passage in passages) > formats.MAX_CHARACTERS:
        return Reading(f"it holds over {formats.MAX_CHARACTERS:,} characters")
    return Reading(_missing(sections, passages), passages)


def _sections(suffix: str, content: str | bytes) -> list[Section]:
    if suffix in formats.SAVE_AS:
        raise ValueError(f"{suffix} files are not read; save it as {formats.SAVE_AS[suffix]}")
    data = _load(content) if isinstance(content, str) else content
    if not data:
        return []
    reader = resolve_name(f"{formats.__name__}.{formats.READERS.get(suffix, formats.TEXT)}")
    try:
        return list(reader(data))
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # on a damaged file, a parser may raise anything
        raise ValueError(f"it is damaged ({type(error).__name__})") from error


def _load(path: str) -> bytes:
    if not path:
        raise ValueError("it has expired")
    try:
        if os.path.getsize(path) > formats.MAX_BYTES:
            raise ValueError(f"it is over {formats.MAX_BYTES >> 20} MB")
        with open(path, "rb") as file:
            return file.read(formats.MAX_BYTES)
    except OSError as error:
        raise ValueError(f"it cannot be opened ({error.strerror})") from error


def _missing(sections: list[Section], passages: list[Passage]) -> str:
    scanned = [section.place for section in sections if section.scanned]
    if not passages:
        return "it is a scan with no text; run OCR on it" if scanned else "it holds no text"
    if len(scanned) > 1:
        return f"{len(scanned)} pages, from {scanned[0]} on, are pictures with no text"
    return f"{scanned[0]} is a picture with no text" if scanned else ""
