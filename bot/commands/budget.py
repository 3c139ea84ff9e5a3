"""List, set and lift caps on spend."""

import re
from typing import cast

from adapters.outbound import Post, Replace
from bot import words
from bot.admin import caps, library
from bot.admin.audit import act
from bot.commands import lists, target
from bot.commands.call import Call
from bot.errors import Refusal
from storage.admin.caps import Cap, Period, Scope, Unit

MAX_AMOUNT = 10**15

_CAP = re.compile(
    r"(?:(?P<scope>all|installation|team|channel|person)\b\s*(?P<subject>[^\s\d$]\S*)??)?\s*"
    r"(?:(?<!\S)(?P<off>off|none)|(?<!\S)(?P<sign>\$)?(?P<number>\d[\d,._]*)(?P<size>[km])?\s*(?P<unit>tokens?|dollars?|usd)?)"
    r"(?:\s*(?:a |per |/)?(?P<period>daily|day|monthly|month))?(?P<confirm> yes)?",
    re.I,
)
_NUMBER = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,_]\d{3})+)(?:\.\d+)?")


async def budget(call: Call) -> Post | Replace:
    page = lists.Page.take(call)
    if not call.text:
        return await _list(call, page)
    if len(call.text) > 300 or not (given := _CAP.fullmatch(" ".join(call.text.split()))):
        raise call.usage()
    scope = cast(Scope, (given["scope"] or "all").lower().replace("installation", "all"))
    subject = _subject(call, scope, given["subject"] or "")
    period: Period = "monthly" if (given["period"] or "").lower().startswith("month") else "daily"
    if given["off"]:
        standing = call.app.teams.state.caps.get((scope, subject), [])
        return await _lift(
            call, [cap for cap in standing if cap.period == period or not given["period"]], given
        )
    amount, unit = _amount(given)
    return await _set(call, Cap(scope, subject, period, unit, amount))


def _subject(call: Call, scope: Scope, name: str) -> str:
    if scope == "team":
        return (target.require(call, "team", name, deleted=True) if name else target.here(call)).name
    if scope == "all" and name:
        raise call.usage()
    if scope == "all":
        return ""
    return call.id(name or call.place.channel_id * (scope == "channel"))


def _amount(given: re.Match[str]) -> tuple[float, Unit]:
    said = (given["unit"] or "").lower()
    if said.startswith("token") == bool(given["sign"] or said in ("dollar", "dollars", "usd")):
        raise Refusal("Give tokens or money, as `50000 tokens` or `$5`.", "usage")
    unit: Unit = "tokens" if said.startswith("token") else "dollars"
    if not _NUMBER.fullmatch(given["number"]) or (
        unit == "tokens" and "." in given["number"] and not given["size"]
    ):
        raise Refusal(
            f"`{given['number']}` could be read in two ways. Write it as `50000` or `$2.50`.", "usage"
        )
    amount = float(given["number"].replace(",", "")) * {"k": 1e3, "m": 1e6}.get(
        (given["size"] or "").lower(), 1
    )
    if amount > MAX_AMOUNT:
        raise Refusal("That is too large to be a cap.", "usage")
    return (round(amount) if unit == "tokens" else amount), unit


async def _check_prices(call: Call, cap: Cap) -> None:
    """Those of the teams that are known to answer under this cap. Any other model is refused when it is called."""
    app = call.app
    only = {"team": cap.subject, "channel": app.teams.name_for(cap.subject)}.get(cap.scope)
    for team in await library.teams_in_use(app):
        for name in {team.prime.model, *team.models} if only in (None, team.name) else ():
            first = app.models.get(name)
            for model in filter(None, (first, first.fallback)):
                if not await model.priced():
                    problem = f"The price of {words.code(model.name)}, which `{team.name}` uses, is unknown"
                    raise Refusal(
                        f"{problem}, so a cap in money could not be kept. Cap tokens instead.", "no_price"
                    )


async def _set(call: Call, cap: Cap) -> Post:
    store = call.app.store.admin.caps
    if cap.unit == "dollars":
        await _check_prices(call, cap)
    await store.set(act(call.person, "budget", caps.describe(cap)), cap)
    await call.app.teams.current()
    used = caps.amount_text(await store.spent(cap, caps.first_day(cap.period)), cap.unit)
    owner = "this channel" if cap.subject == call.place.channel_id and not call.adapter.sees_all else ""
    text = f"Set a {words.escape(caps.describe(cap, owner))}; {used} used so far. {caps.resets(cap.period)}"
    doubt = " That id has asked nothing yet, so check it." if not owner and await _is_new(call, cap) else ""
    return Post.of(text + doubt)


async def _is_new(call: Call, cap: Cap) -> bool:
    """A name in place of an id, or a mistyped id, would make a cap that never applies."""
    if cap.scope not in ("channel", "person"):
        return False
    return not await call.app.store.admin.activity.runs("", 1, **{cap.scope: cap.subject})


async def _lift(call: Call, lifted: list[Cap], given: re.Match[str]) -> Post | Replace:
    if not lifted:
        raise Refusal("There is no such cap. `budget` lists them.", "not_found")
    cap, what = lifted[0], " and the ".join(caps.describe(cap) for cap in lifted)
    if not given["confirm"]:
        name = (
            target.handle(call.app.teams.state.slot("team", cap.subject))
            if cap.scope == "team"
            else cap.subject
        )
        command = " ".join(filter(None, ["budget", cap.scope, name, "off", given["period"]]))
        return lists.confirm(f"Lift the {words.escape(what)}?", "Lift", command)
    await call.app.store.admin.caps.lift(act(call.person, "budget", f"lifted the {what}"), lifted)
    await call.app.teams.current()
    return lists.done(call, f"Lifted the {words.escape(what)}.")


async def _list(call: Call, page: lists.Page) -> Post | Replace:
    rows = []
    for cap in call.app.budgets.all()[page.slice]:
        spent = await call.app.store.admin.caps.spent(cap, caps.first_day(cap.period))
        owner = "the installation (settings)" if cap.scope == "limit" else caps.whose(cap)
        rows.append(
            [owner, cap.period, *(caps.amount_text(amount, cap.unit) for amount in (cap.amount, spent))]
        )
    intro = "Caps reset at 00:00 UTC. Set one as in `budget channel 50000 tokens` or `budget team desk $20 monthly`."
    return page.reply("budget", intro, ["For", "Period", "Cap", "Used"], rows, numeric=("Cap", "Used"))
