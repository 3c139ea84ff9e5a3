"""Whether runs worked, and the questions that a team could not answer well."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from storage.admin.activity import LISTED
from storage.admin.tables import gaps, outcomes
from storage.database import Database, Row, upsert
from storage.tables import runs


def _gap(run: Row, person: str, reason: str) -> dict[str, str]:
    return {"run": run.id, "person": person, "reason": reason, "asker": run.person, "channel": run.channel}


class Outcomes:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def record(self, run: Row, person: str, worked: bool, reason: str, via: str) -> None:
        """A person has one verdict on a run: their latest. Saying it again with no reason keeps the reason."""

        def job(connection: sa.Connection) -> None:
            about = {"team": run.team, "team_version": run.team_version, "created": time.time()}
            new = upsert(connection, outcomes).values(
                **_gap(run, person, reason), **about, worked=worked, via=via
            )
            kept = reason or sa.case((outcomes.c.worked == worked, outcomes.c.reason), else_="")
            new = new.on_conflict_do_update(
                index_elements=["run", "person"], set_={"worked": worked, "reason": kept, "via": via}
            )
            why = connection.execute(new.returning(outcomes.c.reason)).scalar_one()
            connection.execute(gaps.delete().where(gaps.c.run == run.id, gaps.c.person == person))
            if not worked:
                connection.execute(gaps.insert(), _gap(run, person, why))

        await self._db.transact(job)

    async def withdraw(self, run: str, person: str, worked: bool) -> None:
        """Take a verdict back, if it is still that one."""

        def job(connection: sa.Connection) -> None:
            theirs = (outcomes.c.run == run) & (outcomes.c.person == person) & (outcomes.c.worked == worked)
            if connection.execute(outcomes.delete().where(theirs)).rowcount:
                connection.execute(gaps.delete().where(gaps.c.run == run, gaps.c.person == person))

        await self._db.transact(job)

    async def of(self, run: str) -> Sequence[Row]:
        return await self._db.fetch(
            sa.select(outcomes).where(outcomes.c.run == run).order_by(outcomes.c.created)
        )

    async def rates(self, since: float) -> Sequence[Row]:
        """By team and version: `rated` verdicts, of which `worked` were good."""
        version = (outcomes.c.team, outcomes.c.team_version)
        good = sa.func.count().filter(outcomes.c.worked)
        counts = sa.select(*version, sa.func.count().label("rated"), good.label("worked"))
        counts = counts.where(outcomes.c.created >= since).group_by(*version)
        return await self._db.fetch(counts.order_by(outcomes.c.team, outcomes.c.team_version.desc()))

    async def found_no_source(self, run: Row) -> None:
        await self._db.transact(
            lambda c: c.execute(upsert(c, gaps).on_conflict_do_nothing(), _gap(run, "", "")).rowcount
        )

    async def gap_runs(self, before: str, limit: int) -> Sequence[Row]:
        """Runs with a gap, newest first, as `Activity.runs` gives them."""
        ids = sa.select(gaps.c.run).where(gaps.c.run < before) if before else sa.select(gaps.c.run)
        ids = ids.distinct().order_by(gaps.c.run.desc()).limit(limit)
        return await self._db.fetch(sa.select(*LISTED).where(runs.c.id.in_(ids)).order_by(runs.c.id.desc()))

    async def gaps_of(self, ids: Sequence[str]) -> Sequence[Row]:
        return await self._db.fetch(sa.select(gaps).where(gaps.c.run.in_(ids)).order_by(gaps.c.person))
