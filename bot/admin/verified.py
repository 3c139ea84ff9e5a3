"""Questions whose SQL an admin has vouched for: hints for similar questions, and a note on answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot import words
from harnesses.events import Output
from harnesses.report import Report
from storage.database import Row

MAX_HINTS = 2
SIMILAR = 0.4
"""The least overlap of two questions' terms, as Dice's coefficient."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TERMS = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W{_UNSPACED}]+)")
_FILLER_WORDS = (
    "a an and are by can did do does for from give how i in is it me of on our per please show tell "
    "the to us was we were what which you"
)
_FILLERS = frozenset(_FILLER_WORDS.split())
_SQL_PIECES = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`|--[^\n]*\n?|(\$\w*\$).*?\2)|\s+""", re.S)


def terms(question: str) -> frozenset[str]:
    """Its words, roughly stemmed; in scripts with no spaces, its pairs of characters."""
    found = {pair or word for pair, word in _TERMS.findall(question[:2000].casefold())} - _FILLERS
    return frozenset(term.removesuffix("s")[:6] if term.isalpha() else term for term in found)


def plain_sql(sql: str) -> str:
    """Equal for two queries that differ only in layout."""
    return _SQL_PIECES.sub(lambda piece: piece[1] or " ", sql).strip().rstrip("; ")


@dataclass(frozen=True, slots=True)
class Verified:
    question: str
    source: str
    sql: str
    author: str
    terms: frozenset[str]
    plain: str

    @classmethod
    def of(cls, case: Row) -> "Verified":
        question, sql = case.body["question"], case.body["sql"]
        return cls(question, case.body["source"], sql, case.author, terms(question), plain_sql(sql))


def hints(known: Sequence[Verified], question: str) -> dict[str, str]:
    """By resource: the verified queries of the most similar questions."""
    if not known or not (asked := terms(question)):
        return {}
    scored = [(2 * len(asked & one.terms) / (len(asked) + len(one.terms)), one) for one in known]
    found: dict[str, str] = {}
    for score, one in sorted(scored, key=lambda pair: -pair[0])[:MAX_HINTS]:
        if score >= SIMILAR:
            intro = "An admin verified this SQL. If the task is the same, run it unchanged; else adapt it."
            found[one.source] = f"{found.get(one.source, intro)}\nQuestion: {one.question}\nSQL: {one.sql}"
    return found


def is_self_contained(output: Output) -> bool:
    """Its query read its own source alone: no upload or scratch table, which differ from place to place."""
    return output.result is not None and all(
        source.title == output.result.source for source in output.sources
    )


def note(known: Sequence[Verified], report: Report) -> str:
    """Empty unless each agent that ran a query ended on a verified one."""
    if not known or not report.text:
        return ""
    vouched = {(one.source, one.plain): one for one in known}

    def match(output: Output) -> Verified | None:
        result = output.result
        return (
            vouched.get((result.source, plain_sql(result.sql)))
            if result and is_self_contained(output)
            else None
        )

    ran = [[match(output) for output in agent.outputs if output.result] for agent in report.agents.values()]
    matches = [match for queries in ran for match in queries]
    if not matches or any(queries and queries[-1] is None for queries in ran):
        return ""
    by = dict.fromkeys(f"{one.author} for “{words.shorten(one.question, 80)}”" for one in matches if one)
    others = matches.count(None)
    return f"Verified by {', and by '.join(by)}" + (f" ({others} more not verified)" if others else "")
