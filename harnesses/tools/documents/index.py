"""The full-text index. It also records which files it holds, so the two cannot drift apart."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

import orjson
import tantivy
from tantivy import Occur, Query, TextAnalyzerBuilder, Tokenizer

from harnesses.tools.documents.passages import Passage
from harnesses.tools.documents.reading import Reading
from harnesses.tools.documents.terms import RUN, question_terms

VERSION = 4
"""Raise it when reading, passages or terms change: every cache is then built anew."""
RUN_WEIGHT = 0.25
"""A word has about four runs, so its runs together count as much as its stem."""
MAX_STEMS = 48
MAX_RUNS = 48
_WRITER_BYTES = 48_000_000


class Entry(NamedTuple):
    """A file as it was when it was read."""

    name: str
    stamp: str
    passages: int
    problem: str

    @property
    def complaint(self) -> str:
        return f"{self.name} was {'only partly' if self.passages else 'not'} read: {self.problem}."


@dataclass(slots=True)
class Hit:
    passage: Passage
    score: float
    """1 for the best hit of a search."""


def digest(passage: Passage) -> str:
    return hashlib.blake2b(passage.whole.encode(), digest_size=8).hexdigest()


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("name", "entry", "id", "language", "digest"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("stems", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("runs", tokenizer_name="runs", index_option="freq")
    builder.add_bytes_field("passage", stored=True)
    return builder.build()


_SCHEMA = _schema()


def _term(field: str, value: str) -> Query:
    return Query.term_query(_SCHEMA, field, value, "freq")


def _name_stems(name: str) -> set[str]:
    return {stem for stem in question_terms(PurePath(name).stem, ["english"])[0] if len(stem) > 1}


class Index:
    """In a folder, or else in memory. Raises ValueError if the folder is damaged."""

    def __init__(self, folder: Path | None = None) -> None:
        self._index = tantivy.Index(_SCHEMA, str(folder) if folder else None)
        self._index.register_tokenizer("runs", TextAnalyzerBuilder(Tokenizer.ngram(RUN, RUN)).build())
        self._index.config_reader("manual")

    def view(self) -> "View":
        self._index.reload()
        return View(self._index.searcher())

    def writer(self) -> "Writer":
        return Writer(self._index.writer(_WRITER_BYTES, 1))


class Writer:
    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._writer.delete_documents_by_term("name", name)

    def add(self, name: str, stamp: str, reading: Reading) -> None:
        entry = orjson.dumps([name, stamp, len(reading.passages), reading.problem]).decode()
        # The entry rides on the first passage: a record of its own would skew the average length.
        first = {"entry": entry}
        if not reading.passages:
            self._add({"name": name} | first)
        for passage, (language, stems, runs) in zip(reading.passages, reading.terms, strict=True):
            keys = {"name": name, "id": f"{name}#{passage.number}", "digest": digest(passage)} | first
            self._add(keys | {"language": language, "stems": stems, "runs": runs}, passage)
            first = {}

    def _add(self, fields: dict[str, str], passage: Passage | None = None) -> None:
        document = tantivy.Document()
        for field, value in fields.items():
            document.add_text(field, value)
        if passage:
            document.add_bytes("passage", orjson.dumps(passage))
        self._writer.add_document(document)

    def commit(self) -> None:
        self._writer.commit()

    def close(self) -> None:
        """Drop what was not committed, and let the next writer in."""
        self._writer.wait_merging_threads()


class View:
    """The index at one moment. Later writes do not change it."""

    def __init__(self, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher
        entries = (Entry(*orjson.loads(entry)) for entry in self.values("entry"))
        self.entries = {entry.name: entry for entry in entries}
        self.problems = sorted(entry for entry in self.entries.values() if entry.problem)
        self.size = sum(entry.passages for entry in self.entries.values())
        self._languages = self.values("language")
        self._unread = [(entry, _name_stems(entry.name)) for entry in self.problems if not entry.passages]

    def problems_near(self, question: str) -> list[Entry]:
        asked = question_terms(question, ["english"])[0] if self._unread else []
        return [entry for entry, stems in self._unread if not stems.isdisjoint(asked)]

    def values(self, field: str) -> list[str]:
        """The terms of a field that a document still holds."""
        return [
            term for term, count in self._searcher.terms_with_prefix(field, "", Query.all_query()) if count
        ]

    def find(self, field: str, value: str, limit: int = 1) -> list[Passage]:
        hits = self._searcher.search(_term(field, value), limit, count=False).hits
        return [self._passage(address) for _, address in hits]

    def passages(self, name: str, numbers: Iterable[int]) -> list[Passage]:
        return [passage for number in numbers for passage in self.find("id", f"{name}#{number}")]

    def search(self, question: str, limit: int, floor: float = 0) -> list[Hit]:
        """The best passages, down to `floor` times the best score. The question is never parsed as a query."""
        stems, runs = question_terms(question, self._languages)
        known = self._rarest("stems", stems, MAX_STEMS)
        clauses = [(Occur.Should, _term("stems", stem)) for stem in known]
        for run in self._rarest("runs", runs, MAX_RUNS):
            clauses.append((Occur.Should, Query.boost_query(_term("runs", run), RUN_WEIGHT)))
        # With no word in common, a few shared letters are chance.
        needed = 1 if known else len(runs) // 2 + 1
        if len(clauses) < needed:
            return []
        hits = self._searcher.search(Query.boolean_query(clauses, needed), limit, count=False).hits
        found = [
            Hit(self._passage(at), score / hits[0][0]) for score, at in hits if score >= floor * hits[0][0]
        ]
        return sorted(found, key=lambda hit: (-hit.score, hit.passage.title, hit.passage.number))

    def _rarest(self, field: str, terms: list[str], limit: int) -> list[str]:
        """Common terms cost the most time and say the least."""
        counted = [(count, term) for term in terms if (count := self._searcher.doc_freq(field, term))]
        return [term for _, term in sorted(counted)[:limit]]

    def _passage(self, address: tantivy.DocAddress) -> Passage:
        return Passage(**orjson.loads(self._searcher.doc(address)["passage"][0]))
