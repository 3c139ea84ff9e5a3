"""Whether a run worked. Thumbs, reactions and the API all say so here."""

from typing import TYPE_CHECKING, Literal

from bot.errors import Refusal
from harnesses.report import Report
from harnesses.team import Team
from storage.database import Row

if TYPE_CHECKING:
    from bot.app import App

MAX_REASON = 4000


async def record(
    app: "App",
    run: Row,
    person: str,
    worked: bool,
    via: Literal["thumb", "reaction", "api"],
    reason: str = "",
) -> None:
    """The caller has checked that this person may see the run. Their latest verdict on it counts."""
    if not run.team or not run.ended or run.merged_into:
        raise Refusal("Only a question that has been answered can be rated.", "conflict")
    if len(reason) > MAX_REASON:
        raise Refusal(f"A reason may have {MAX_REASON:,} characters.", "too_large")
    await app.store.admin.outcomes.record(run, person, worked, reason.strip(), via)


async def withdraw(app: "App", run: Row, person: str, worked: bool) -> None:
    """As when a reaction is taken off."""
    await app.store.admin.outcomes.withdraw(run.id, person, worked)


async def note_gap(app: "App", run: Row, team: Team, report: Report) -> None:
    """After a turn: keep it for `gaps` if its agents had documents or data to look in, and cited none."""
    if not report.text or report.sources:
        return
    agents, kinds = dict(team.agents()), app.resources.kinds
    held = {name for path in report.agents if path in agents for name in agents[path].tools}
    if any(kinds.get(name) in ("documents", "sql") for name in held):
        await app.store.admin.outcomes.found_no_source(run)
