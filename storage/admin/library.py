"""Teams and profiles with all their versions, and the team that each channel is bound to."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import sqlalchemy as sa

from storage.admin.audit import Act, revise
from storage.admin.tables import bindings, subjects, versions
from storage.database import Database, Row, upsert

Kind = Literal["team", "profile"]
Body = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Subject:
    """A team or a profile, and where its history stands."""

    kind: Kind
    name: str
    serial: int
    latest: int = 0
    live: int = 0
    deleted: bool = False
    source: Body | None = None
    behind: bool = False

    @property
    def has_draft(self) -> bool:
        return self.latest != self.live


@dataclass(frozen=True, slots=True)
class Change:
    subject: Subject
    """As it is to stand afterwards."""
    act: Act | None = None
    body: Body | None = None
    """A new version, numbered `subject.latest`."""
    note: str = ""
    unbind: bool = False
    """Silence the team's channels, so that a later team of the same name does not inherit them."""


def _of(kind: Kind, name: str) -> sa.ColumnElement[bool]:
    return (versions.c.kind == kind) & (versions.c.name == name)


def _apply(connection: sa.Connection, change: Change, revision: int) -> None:
    subject, act, row = change.subject, change.act, asdict(change.subject)
    keep = upsert(connection, subjects).values(row)
    connection.execute(keep.on_conflict_do_update(index_elements=["kind", "name"], set_=row))
    if act and change.body is not None:
        version = {"kind": subject.kind, "name": subject.name, "number": subject.latest, "body": change.body}
        signed = {"person": act.person, "author": act.author, "note": change.note, "created": act.created}
        connection.execute(versions.insert(), version | signed)
    if change.unbind:
        connection.execute(bindings.update().where(bindings.c.team == subject.name).values(team=""))
    live = _of(subject.kind, subject.name) & (versions.c.number == subject.live)
    connection.execute(versions.update().where(live, versions.c.published == 0).values(published=revision))


class Library:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def subjects(self) -> list[Subject]:
        """Oldest first, the deleted ones included."""
        rows = await self._db.fetch(sa.select(subjects).order_by(subjects.c.serial))
        return [Subject(*row) for row in rows]

    async def body(self, kind: Kind, name: str, number: int) -> Body | None:
        row = await self._db.first(
            sa.select(versions.c.body).where(_of(kind, name), versions.c.number == number)
        )
        return row.body if row else None

    async def history(self, kind: Kind, name: str, start: int, limit: int) -> Sequence[Row]:
        """Newest first, without the bodies."""
        columns = [column for column in versions.c if column.name != "body"]
        newest = sa.select(*columns).where(_of(kind, name)).order_by(versions.c.number.desc())
        return await self._db.fetch(newest.offset(start).limit(limit))

    async def published_profiles(self) -> Sequence[Row]:
        """Every version of a profile that was ever live, in the order of publication."""
        found = sa.select(versions.c.name, versions.c.number, versions.c.published)
        found = found.where(versions.c.kind == "profile", versions.c.published > 0)
        return await self._db.fetch(found.order_by(versions.c.published))

    async def commit(self, changes: Sequence[Change], seen: int) -> bool:
        """False, with nothing done, if anything has changed since revision `seen`."""

        def job(connection: sa.Connection) -> None:
            for change in changes:
                _apply(connection, change, seen + 1)

        return await revise(self._db, [change.act for change in changes if change.act], job, seen=seen)

    async def bindings(self) -> dict[str, str]:
        return {row.channel: row.team for row in await self._db.fetch(sa.select(bindings))}

    async def bind(self, act: Act, channel: str, team: str | None) -> None:
        """An empty `team` silences the channel, and None gives it back to the default team."""

        def job(connection: sa.Connection) -> None:
            connection.execute(bindings.delete().where(bindings.c.channel == channel))
            if team is not None:
                connection.execute(bindings.insert(), {"channel": channel, "team": team})

        await revise(self._db, [act], job)
