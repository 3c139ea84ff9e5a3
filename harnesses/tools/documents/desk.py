"""What one agent can look up: the folders that it holds, and its thread's uploads."""

import re
from dataclasses import dataclass

from harnesses.errors import ToolError
from harnesses.events import Output, Source
from harnesses.tools.documents.citing import Sheet
from harnesses.tools.documents.index import Hit, View
from harnesses.tools.documents.library import Library, Pay, search_view
from harnesses.tools.documents.passages import Passage
from harnesses.tools.documents.terms import MAX_QUESTION, overlap

UPLOADS = "uploads"
PASSAGES = 5
FLOOR = 0.5
"""A hit that scores under this share of the best is neither shown nor cited."""
NOTHING = "No passage matches. Search with other words, or say that the documents do not hold the answer."
_COMPLAINTS = 3
_AROUND = (0, 1, -1, 2, 3)
_LABEL = re.compile(r"(.+?)#(\d{1,8})(?:\]|$)")


@dataclass(slots=True)
class Shelf:
    name: str
    holds: Library | View
    url: str = ""

    async def view(self) -> View:
        return self.holds if isinstance(self.holds, View) else await self.holds.view()

    async def search(self, question: str, pay: Pay) -> list[Hit]:
        if isinstance(self.holds, View):
            return await search_view(self.holds, question, PASSAGES, FLOOR)
        return await self.holds.search(question, PASSAGES, FLOOR, pay)


class Desk:
    """Makes one output."""

    def __init__(self, shelves: list[Shelf], room: int) -> None:
        self._shelves, self._sheet = shelves, Sheet(room)

    async def brief(self, task: str, question: str) -> Output:
        """Short uploads whole, then the best passages for the task and the person's own words."""
        half = MAX_QUESTION // 2  # a task may end with another specialist's whole answer
        asked = task if question in task[:MAX_QUESTION] else f"{task[:half]}\n{question[:half]}"
        uploads = next((shelf for shelf in self._shelves if isinstance(shelf.holds, View)), None)
        if not uploads:
            return await self.search(asked)
        view = await uploads.view()
        for entry in view.problems:
            self._sheet.warn(entry.complaint)
        whole = self._give_whole(view)
        found = await self._find(asked, self._shelves)
        self._quote(
            [(s, hit) for s, hit in found if s is not uploads or hit.passage.title not in whole], asked
        )
        # "Sum this up" matches nothing, so show how the newest upload begins.
        newest = max(view.entries.values(), key=lambda entry: entry.stamp).name
        if all(source.title != newest for source in self._sheet.sources):
            for passage in view.passages(newest, range(1, PASSAGES)):
                self._sheet.quote(passage, self._prefix(uploads), "", cut_for="")
        return self._finish(asked)

    async def search(self, question: str, source: str | None = None) -> Output:
        shelves = [shelf for shelf in self._shelves if source in (None, shelf.name)]
        if not shelves:
            raise ToolError(f"source is one of: {', '.join(shelf.name for shelf in self._shelves)}.")
        self._quote(await self._find(question, shelves), question)
        return self._finish(question)

    async def read_around(self, label: str) -> Output:
        # A file's own name may start with a bracket, as `[Draft] Plan.md` does.
        if found := _LABEL.match(label.strip()):
            number = int(found[2])
            for shelf in self._shelves:
                for path in (found[1].removeprefix("["), found[1]):
                    if not path.startswith(prefix := self._prefix(shelf)):
                        continue
                    view = await shelf.view()
                    if near := view.passages(path.removeprefix(prefix), (number + n for n in _AROUND)):
                        return self._quote_around(shelf, near, number)
        raise ToolError("There is no such passage. Give a label exactly as it stands in square brackets.")

    def _quote_around(self, shelf: Shelf, near: list[Passage], number: int) -> Output:
        """The model has read the passage itself, so its neighbours have the first claim on the room."""
        trial, prefix = Sheet(self._sheet.room), self._prefix(shelf)
        near.sort(key=lambda passage: passage.number == number)
        kept = [p for p in near if trial.quote(p, prefix, "", cut_for=None if trial.parts else "")]
        for passage in sorted(kept, key=lambda passage: passage.number):
            self._sheet.quote(passage, prefix, shelf.url, cut_for="")
        return self._sheet.output()

    def _prefix(self, shelf: Shelf) -> str:
        return f"{shelf.name}:" if len(self._shelves) > 1 else ""

    def _give_whole(self, view: View) -> set[str]:
        """Newest first, leaving a quarter of the room if there is anything else to search."""
        sheet, whole = self._sheet, set()
        spare = sheet.room // 4 if len(self._shelves) + len(view.entries) > 2 else 0
        for entry in sorted(view.entries.values(), key=lambda entry: entry.stamp, reverse=True):
            if not 0 < entry.passages <= sheet.room // 20:
                continue
            parts, place = [f"[{entry.name}] The whole upload"], ""
            for passage in view.passages(entry.name, range(1, entry.passages + 1)):
                parts += [f"## {passage.location}"] * (passage.location != place) + [passage.text]
                place = passage.location
            if len(text := "\n".join(parts)) <= sheet.room - spare:
                sheet.write(text, Source(entry.name))
                whole.add(entry.name)
        return whole

    async def _find(self, question: str, shelves: list[Shelf]) -> list[tuple[Shelf, Hit]]:
        results = [(shelf, hits) for shelf in shelves if (hits := await self._hits(shelf, question, shelves))]
        if len(results) > 1:
            # Two indexes' scores do not compare, so weigh each by how much of the question its best hit holds.
            weights = [0.1 + overlap(question, hits[0].passage.whole) for _, hits in results]
            for weight, (_, hits) in zip(weights, results, strict=True):
                for hit in hits:
                    hit.score *= weight / max(weights)
        found = [(shelf, hit) for shelf, hits in results for hit in hits if hit.score >= FLOOR]
        return sorted(found, key=lambda pair: -pair[1].score)[:PASSAGES]

    async def _hits(self, shelf: Shelf, question: str, shelves: list[Shelf]) -> list[Hit]:
        """A folder that cannot be read does not keep the others from being searched."""
        try:
            return await shelf.search(question, self._sheet.pay)
        except ToolError as error:
            if len(shelves) == 1:
                raise
            self._sheet.warn(str(error))
            return []

    def _quote(self, found: list[tuple[Shelf, Hit]], question: str) -> None:
        for rank, (shelf, hit) in enumerate(found):
            self._sheet.quote(hit.passage, self._prefix(shelf), shelf.url, cut_for=None if rank else question)

    def _finish(self, question: str) -> Output:
        """Name the files that could not be read and may hold the answer: any, if nothing else does."""
        sheet, complaints = self._sheet, []
        for shelf in self._shelves:
            if isinstance(library := shelf.holds, Library):
                complaints += library.complaints_near(question) + (
                    [] if sheet.sources else library.complaints
                )
        if not sheet.sources:
            sheet.write(NOTHING)
        for complaint in list(dict.fromkeys(complaints))[:_COMPLAINTS]:
            sheet.warn(complaint)
        return sheet.output()
