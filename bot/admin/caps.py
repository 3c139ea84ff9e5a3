"""A cap's period, how a cap is put in words, and the warning that admins get as one fills."""

from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

import structlog

from adapters.base import PlatformError, Unavailable
from adapters.outbound import Post
from bot import access, words
from bot.delivery.rows import post_row
from storage.admin.caps import Cap, Denial, Period, Unit

if TYPE_CHECKING:
    from bot.app import App

log = structlog.get_logger()

EPOCH = date(1970, 1, 1)
AUDIT_LINES = 500
"""A platform cannot list its admins, so they are looked for among this many lines of the audit trail."""


def today() -> date:
    return datetime.now(UTC).date()


def first_day(period: Period) -> int:
    """Of the present period, in days since 1970."""
    return ((today() if period == "daily" else today().replace(day=1)) - EPOCH).days


def resets(period: Period) -> str:
    day = (
        today() + timedelta(1)
        if period == "daily"
        else (today().replace(day=1) + timedelta(32)).replace(day=1)
    )
    return f"It resets at 00:00 UTC on {day.day} {day:%B}."


def amount_text(amount: float, unit: Unit) -> str:
    if unit == "tokens":
        return words.plural(round(amount), "token")
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${max(amount, 0.0001):.4f}"


def whose(cap: Cap) -> str:
    return f"{cap.scope} {cap.subject}" if cap.subject else "the installation"


def describe(cap: Cap, owner: str = "") -> str:
    return f"{cap.period} budget of {amount_text(cap.amount, cap.unit)} for {owner or whose(cap)}"


def refusal(denial: Denial) -> str:
    cap = denial.cap
    owner = {"channel": "this channel", "person": "you"}.get(cap.scope, "")
    state = "is spent" if denial.spent >= cap.amount else "has too little left for this"
    return f"The {describe(cap, owner)} {state} ({amount_text(denial.spent, cap.unit)} used). {resets(cap.period)}"


async def warn_admins(app: "App", cap: Cap, since: int, spent: float) -> None:
    """Each admin is written to once for a cap's period and amount, however often this is called."""
    cure = "`limits.tokens_per_day` in the settings" if cap.scope == "limit" else "`budget`"
    post = Post.of(
        f"{spent / cap.amount:.0%} of the {words.escape(describe(cap))} is spent. "
        f"{resets(cap.period)} To change it, use {cure}."
    )
    for person in sorted({*app.settings.admins, *await app.store.admin.audit.people(AUDIT_LINES)}):
        adapter = app.adapters.get(person.partition(":")[0])
        if adapter is None or adapter.sees_all:
            continue
        try:
            place = await adapter.direct_place(person)
            if person in app.settings.admins or access.is_admin(app.settings, await adapter.identify(place)):
                row = post_row(f"cap {cap.key} {cap.amount} {since} {person}", place, post)
                if await app.store.deliveries.add(row):
                    app.deliver(row)
        except Unavailable:
            raise
        except PlatformError as error:
            log.warning("an admin could not be warned of a cap", person=person, cause=str(error))
