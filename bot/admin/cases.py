"""Eval cases: a question, and what a right answer to it looks like."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bot import words
from bot.admin.trials import route
from harnesses.conversation import Conversation, read_rows
from harnesses.errors import ToolError
from harnesses.report import Report
from harnesses.rows import Result
from harnesses.team import Name
from harnesses.tools.base import Context, Resource
from harnesses.yaml_files import Strict

MAX_CASES = 200
"""For one team."""
MAX_ROWS = 10_000
"""Of longer results, only the number of rows is compared."""
PLACES = 6


def _texts(value: Any) -> Any:
    """`text: 30` and `text: [30, days]` are both meant as text."""
    listed = value if isinstance(value, list) else [value]
    return None if value is None else [str(x) if isinstance(x, int | float | date) else x for x in listed]


class Case(Strict):
    question: str = Field(min_length=1, max_length=4000)
    route: Annotated[list[Name] | None, BeforeValidator(_texts)] = None
    """Exactly these specialists get work. An empty list means that Prime answers alone."""
    text: Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_texts)] = []
    """The answer holds each of these, in any case."""
    rows: list[list[str | bool | int | float | date | None]] | None = Field(None, max_length=1000)
    """A query gave these rows, in any order."""
    source: Name | None = None
    sql: str = Field("", max_length=20_000)
    """A query gave the rows that this SQL gives now, on `source`."""

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if self.route is None and not self.text and self.rows is None and not self.sql:
            raise ValueError("say what to expect: a route, text, rows, or sql with its source")
        if bool(self.sql) != bool(self.source):
            raise ValueError("give sql and source together")
        return self

    @property
    def expects(self) -> str:
        found = [f"route {', '.join(self.route) or 'Prime'}"] if self.route is not None else []
        found += [f"text “{words.shorten(text, 30)}”" for text in self.text]
        found += [words.plural(len(self.rows), "row")] if self.rows is not None else []
        return "; ".join(found + ([f"the rows of its SQL on {self.source}"] if self.sql else []))


class CaseFile(Strict):
    cases: list[Case] = Field(min_length=1, max_length=MAX_CASES)


def _cell(value: object) -> object:
    """Equal for a value as it is typed and as a database gives it: `12.50`, 12.5 and 12.500000001."""
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()
    try:
        number = round(Decimal(text), PLACES)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def _bag(rows: Sequence[Sequence[object]]) -> Counter[tuple[object, ...]]:
    return Counter(tuple(map(_cell, row)) for row in rows)


async def _gave(
    report: Report, conversation: Conversation, rows: Sequence[Sequence[object]], total: int
) -> str:
    """What is wrong, unless some agent's last query gave these rows."""
    queried = [[out.result for out in agent.outputs if out.result] for agent in report.agents.values()]
    lasts = [results[-1] for results in queried if results]
    for result in lasts:
        if result.total == total and (
            total > MAX_ROWS or _bag(await read_rows(conversation, result.id, 0, total)) == _bag(rows)
        ):
            return ""
    if not lasts:
        return "no query was run"
    if all(result.total != total for result in lasts):
        return f"got {words.plural(lasts[-1].total, 'row')}, not {total:,}"
    return "the rows differ"


async def _query(source: Resource, case: Case, conversation: Conversation) -> Result:
    context = Context(conversation, Report("", ""), "", case.question, (), 2000)
    for tool in await type(source).tools({case.source or "": source}, context):
        if tool.name == "query" and (
            result := (await tool.run(tool.parse({"sql": case.sql}), context)).result
        ):
            return result
    raise ToolError("it gave no rows")


async def faults(
    case: Case, report: Report, conversation: Conversation, source: Resource | None
) -> list[str]:
    """Each way in which a run fell short of the case. `source` is the case's, if that is open here."""
    if report.status != "succeeded":
        return [report.error or f"the run was {report.status}"]
    found = [
        f"the answer lacks “{text}”" for text in case.text if text.casefold() not in report.text.casefold()
    ]
    if case.route is not None and route(report) != sorted(set(case.route)):
        found.append(f"went to {', '.join(route(report)) or 'Prime'}, not {', '.join(case.route) or 'Prime'}")
    if case.rows is not None:
        found.append(await _gave(report, conversation, case.rows, len(case.rows)))
    if case.sql and source is None:
        found.append(f"{case.source} is no SQL resource that is open here")
    elif case.sql and source:
        try:
            wanted = await _query(source, case, conversation)
        except ToolError as error:
            return [*filter(None, found), f"the case's own SQL failed: {error}"]
        rows = await read_rows(conversation, wanted.id, 0, min(wanted.total, MAX_ROWS))
        found.append(await _gave(report, conversation, rows, wanted.total))
    return list(filter(None, found))
