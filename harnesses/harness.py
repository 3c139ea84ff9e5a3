"""A team with its models and resources, ready to take turns."""

import asyncio
from collections.abc import Mapping

from harnesses.errors import ConfigError, HarnessError
from harnesses.events import Final, Started
from harnesses.models import Models
from harnesses.prime import Prime
from harnesses.profiles import PROFILES, Profile, check_profiles
from harnesses.report import Report
from harnesses.run import Limits, Run, Turn, Waiting
from harnesses.team import Team
from harnesses.tools.base import Resource

HISTORY_TURNS = 20


class Harness:
    def __init__(
        self,
        team: Team,
        models: Models,
        resources: Mapping[str, Resource],
        limits: Limits | None = None,
        *,
        profiles: Mapping[str, Profile] | None = None,
    ) -> None:
        self.profiles = {**PROFILES, **(profiles or {})}
        check_profiles(team, self.profiles)
        if missing := sorted(name for name in team.resources if name not in resources):
            known = ", ".join(resources) or "none"
            raise ConfigError(f"Team {team.name} names {missing[0]}, which is no resource. Known: {known}.")
        self.team, self.models, self.resources, self.limits = team, models, resources, limits or Limits()

    async def take(self, turn: Turn) -> Report:
        """Run a turn, or resume it from its log, until it ends or must wait for a person.

        Every expected failure, and Stop, ends in a committed `final`. If this call is cancelled or the
        Conversation fails, nothing more is logged, and a later call goes on from there.
        """
        run = Run(turn, self.team, self.models, self.resources, self.limits)
        run.replay(await turn.conversation.log(turn.id))
        if run.report.over:
            return run.report
        run.record(Started(turn.question))
        work = asyncio.create_task(self._answer(run))
        stop = asyncio.create_task(turn.supervisor.stopped())
        try:
            await asyncio.wait((work, stop), timeout=self.limits.seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopped = stop.done()
            stop.cancel()
            if work.cancel():
                await asyncio.wait((work,))
        if not work.cancelled():
            final = work.result()
        elif stopped:
            final = Final("cancelled")
        else:
            final = Final("failed", error=f"The run took over {self.limits.seconds:g} s.", code="timeout")
        final.notes = run.notes
        run.store(final)
        await turn.conversation.commit()
        run.emit(final)
        return run.report

    async def _answer(self, run: Run) -> Final:
        conversation = run.turn.conversation
        run.history, run.files = await conversation.history(HISTORY_TURNS), await conversation.files()
        try:
            final = await Prime(run).answer()
            for kind in run.used:
                run.notes += await kind.review(
                    final.text, run.context("", self.models.get(self.team.prime.model))
                )
        except Waiting:
            return Final("waiting")
        except HarnessError as error:
            return Final("failed", error=str(error), code=error.code)
        return final
