"""All that admins have set, as one process holds it in memory between changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.admin.verified import Verified
from storage.admin import Admin
from storage.admin.caps import Cap
from storage.admin.library import Kind, Subject
from storage.database import Row


@dataclass(slots=True)
class State:
    revision: int = -1
    subjects: dict[tuple[Kind, str], Subject] = field(default_factory=dict)
    publications: Sequence[Row] = ()
    """Of profiles, oldest first."""
    bindings: dict[str, str] = field(default_factory=dict)
    caps: dict[tuple[str, str], list[Cap]] = field(default_factory=dict)
    """By scope and subject."""
    verified: dict[str, list[Verified]] = field(default_factory=dict)
    """By team."""

    @classmethod
    async def load(cls, store: Admin, revision: int) -> "State":
        """`revision` was read first, so a change that lands meanwhile only causes another load."""
        state = cls(revision, {(found.kind, found.name): found for found in await store.library.subjects()})
        state.publications = await store.library.published_profiles()
        state.bindings = await store.library.bindings()
        for cap in await store.caps.all():
            state.caps.setdefault((cap.scope, cap.subject), []).append(cap)
        for row in await store.cases.verified():
            state.verified.setdefault(row.team, []).append(Verified.of(row))
        return state

    def find(self, kind: Kind, name: str) -> Subject | None:
        subject = self.subjects.get((kind, name))
        return subject if subject and not subject.deleted else None

    def all(self, kind: Kind) -> list[Subject]:
        """Oldest first, without the deleted ones."""
        return [subject for subject in self.subjects.values() if subject.kind == kind and not subject.deleted]

    def slot(self, kind: Kind, name: str) -> Subject:
        """The subject with this name, deleted or not, or else a new one with no version yet."""
        return self.subjects.get((kind, name)) or Subject(kind, name, len(self.subjects) + 1, deleted=True)
