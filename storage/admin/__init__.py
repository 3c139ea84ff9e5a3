"""What admins keep: team versions, bindings, budgets, outcomes and the audit trail."""

from collections.abc import Sequence

import sqlalchemy as sa

from storage.admin.activity import Activity
from storage.admin.audit import Audit, advance
from storage.admin.caps import Caps
from storage.admin.cases import Cases
from storage.admin.library import Library
from storage.admin.outcomes import Outcomes
from storage.admin.tables import audit, cases, gaps, outcomes, versions
from storage.database import Database

FORGOTTEN = "(forgotten)"


class Admin:
    def __init__(self, db: Database) -> None:
        self.activity = Activity(db)
        self.audit = Audit(db)
        self.caps = Caps(db)
        self.cases = Cases(db)
        self.library = Library(db)
        self.outcomes = Outcomes(db)


def erase_person(connection: sa.Connection, person: str) -> None:
    """Their verdicts and what came of their questions. What they did as an admin stays, unsigned."""
    advance(connection)
    for table in (outcomes, gaps):
        connection.execute(table.delete().where((table.c.person == person) | (table.c.asker == person)))
    connection.execute(cases.delete().where(cases.c.asker == person))
    for table in (audit, versions, cases):
        connection.execute(table.update().where(table.c.person == person).values(person="", author=FORGOTTEN))


def erase_channel(connection: sa.Connection, channel: str) -> None:
    """What came of its questions. Its binding and caps are settings, and stay."""
    advance(connection)
    for table in (outcomes, gaps, cases):
        connection.execute(table.delete().where(table.c.channel == channel))


def drop_runs(connection: sa.Connection, ids: Sequence[str]) -> None:
    """What belongs to runs that have expired. Cases made from them stay."""
    for table in (outcomes, gaps):
        connection.execute(table.delete().where(table.c.run.in_(ids)))
