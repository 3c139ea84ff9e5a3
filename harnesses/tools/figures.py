"""Check an answer's figures against what the run really read. No model is called."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from harnesses.conversation import read_rows
from harnesses.rows import Result, cell_text
from harnesses.tools.base import Context

STORED_ROWS = 1000
"""How many rows of each result are searched. Among very many, almost any figure would be found."""
MAX_SHOWN = 6

_SCALES = {"k": 3, "thousand": 3, "tsd": 3, "千": 3, "万": 4, "萬": 4, "만": 4, "億": 8, "亿": 8, "억": 8}
_SCALES |= dict.fromkeys(("m", "mn", "mm", "mio", "million", "millions", "millionen", "millones", "百万"), 6)
_SCALES |= dict.fromkeys(("b", "bn", "mrd", "billion", "milliarden", "milliards"), 9) | {"trillion": 12}
_SCALES |= dict.fromkeys(("mln", "milioni", "milhões", "miljoen", "miljoner", "млн"), 6)
_SCALES |= dict.fromkeys(("mld", "miliardi", "miljard", "mil millones", "млрд"), 9)
_SCALES |= {"tys": 3, "тыс": 3, "lakh": 5, "lakhs": 5, "千万": 7, "crore": 7, "crores": 7, "兆": 12, "조": 12}
_COMPOUND = re.compile(
    r"(?<![\d.,])(?:\d[\d,]{0,4}[兆조億亿억万萬만] ?)+\d[\d,]{0,4}(?![\d.])[億亿억万萬만]?"
)
_WIDE = re.compile(r"[０-９]+(?:(?:，(?=[０-９]{3})|．)[０-９]+)*")
_ENGLISH = re.compile(r"(?i)\b(?:the|and|with|are|were|it|from)\b")
_FIGURE = re.compile(
    r"(?P<digits>\d{1,3}(?:[ '’\u00a0\u202f]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    rf"(?: ?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![a-z]))?"
    r"(?P<percent>\s?(?:[%％]|per ?cent|prozent))?",
    re.IGNORECASE,
)
_NO_FIGURES = re.compile(
    r"```.*?```|https?://\S+|\[\d+(?:, ?\d+)*\]|^[ \t>#*]*\d{1,3}[.)] |^\| *\d{1,2} *(?=\|)|\d+(?:st|nd|rd|th)\b"
    r"|\b(?:top|first|last|bottom|step|no\.) \d{1,2}\b(?![.,]\d)"
    r"|\b\d\d?(?::\d\d)? ?[ap]\.?m\b|(?<=\b(?:19|20)\d\d)[-–/]\d\d\b(?![-/.,]\d)"
    r"|(?<![A-Za-z])(?!(?-i:[A-Z]{3})\d+[.,]\d|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|Rs)\d)[A-Za-z]+\d\w*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_SPELT = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred"""
_WORDS = dict(zip(_SPELT.split(), [*range(20), *range(20, 101, 10)], strict=True))
_WORD = re.compile(rf"\b({'|'.join(_WORDS)})(?:[- ]({'|'.join(list(_WORDS)[1:10])}))?\b", re.IGNORECASE)


@dataclass(slots=True)
class _Figure:
    text: str
    spans: list[tuple[Decimal, Decimal]]
    """The values that it could be a rounding of."""


def _values(digits: str) -> list[Decimal]:
    """1.234 has two readings, and 31.01.2026 has none."""
    found = []
    for mark, group in (".,", ",."):
        whole, _, part = digits.partition(mark)
        if re.fullmatch(rf"\d*|[1-9]\d{{0,2}}(?:,\d\d)*(?:[{group} '’\u00a0\u202f]\d{{3}})+", whole) and (
            not part or part.isdecimal()
        ):
            found.append(Decimal(re.sub(r"\D", "", whole) + (f".{part}" if part else "")))
    return found


def _span(value: Decimal) -> tuple[Decimal, Decimal]:
    """Half a unit of the last digit either way. Zeros that end a whole number may be rounding, up to 5%."""
    slack = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    if value >= 100 and slack == Decimal("0.5") and not 1900 <= value <= 2100:
        slack = min(Decimal(5).scaleb(int(value.normalize().as_tuple().exponent) - 1), value / 20)
    return value - slack, value + slack


def _plain(text: str) -> str:
    """With ordinary digits, and 1億2345万 as the one figure that it is."""
    if text.isascii():
        return text
    text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return _COMPOUND.sub(_added, text)


def _added(compound: re.Match[str]) -> str:
    parts = re.findall(r"(\d+)([^\d ]?)", compound[0].replace(",", ""))
    unit = parts[-1][1]
    total = sum(int(digits) * 10 ** _SCALES.get(scale, 0) for digits, scale in parts)
    return f"{total // 10 ** _SCALES.get(unit, 0)}{unit}"


def _figures(answer: str) -> Iterator[_Figure]:
    readings = 1 if _ENGLISH.search(answer) else 2  # in English, 1,500 is never one and a half
    for found in _FIGURE.finditer(_NO_FIGURES.sub(" ; ", _plain(answer))):
        if len(found["digits"]) > 60:
            continue
        powers = [_SCALES[found["scale"].lower()]] if found["scale"] else [0, -2] if found["percent"] else [0]
        if found[0].endswith((" m", "mm")):  # or metres
            powers.append(0)
        spans = [_span(value) for value in _values(found["digits"])[:readings]]
        if spans and not (found["percent"] and found["digits"] == "100"):
            yield _Figure(found[0], [(low.scaleb(p), high.scaleb(p)) for low, high in spans for p in powers])


def _known(texts: Iterable[str]) -> Iterator[Decimal]:
    text = _plain("\n".join(texts))
    for digits, scale, percent in set(_FIGURE.findall(text)):
        values = _values(digits) if len(digits) <= 60 else []
        if re.fullmatch(r"\d+\.\d+", digits) and not re.search(r"\d\.\d{3},\d|\d,\d\d\b", text):
            values = values[:1]  # a result's 5.651 is never 5,651
        if not values or " " in digits:
            values += [Decimal(part) for part in re.findall(r"\d{1,60}", digits)]
        yield from values
        if scale or percent:
            yield from (value.scaleb(_SCALES[scale.lower()] if scale else -2) for value in values)
    for tens, ones in _WORD.findall(text):
        yield Decimal(_WORDS[tens.lower()] + _WORDS.get(ones.lower(), 0))


def _missing(figures: Iterable[_Figure], values: Iterable[Decimal]) -> list[_Figure]:
    known = sorted(set(values))

    def holds(low: Decimal, high: Decimal) -> bool:
        at = bisect_left(known, low)
        return at < len(known) and known[at] <= high

    return [figure for figure in figures if not any(holds(*span) for span in figure.spans)]


def unfounded(answer: str, texts: Iterable[str]) -> list[str]:
    """The answer's figures that are in none of the texts, however rounded or formatted."""
    return [figure.text for figure in _missing(_figures(answer), _known(texts))]


async def _stored(context: Context, result: Result) -> list[Decimal]:
    """A result's values, its count of rows and, if it is all there, the sum of each column."""
    rows = await read_rows(context.conversation, result.id, 0, STORED_ROWS)
    found = [Decimal(result.total)]
    for column in zip(*rows, strict=True):
        numbers = [Decimal(cell) for cell in column if isinstance(cell, int | Decimal)]
        found += map(abs, numbers)
        found += _known({cell_text(cell)[:200] for cell in column if isinstance(cell, str)})
        if len(rows) == result.total:
            found.append(abs(sum(numbers, Decimal())))
    return found


async def check_figures(answer: str, context: Context) -> list[str]:
    """A note for the reader if a figure is in no row, passage or question. Serves as `Resource.review`."""
    if not (figures := list(_figures(answer))):
        return []
    report, conversation = context.report, context.conversation
    calls = [
        call for agent in report.agents.values() for call in agent.calls.values() if call.status == "done"
    ]
    outputs = [output for agent in report.agents.values() for output in agent.briefing]
    outputs += [call.output for call in calls if call.output]
    results = [output.result for output in outputs if output.result]
    texts = [
        context.question,
        *(text for entry in report.log if entry.kind == "correction" for text in entry.texts),
    ]
    texts += [output.text for output in outputs] + [result.sql for result in results]
    texts += [f"{source.title} {source.location}" for source in report.sources]
    if not (figures := _missing(figures, _known(texts))):
        return []
    history = await conversation.history(20)
    figures = _missing(figures, _known(said.question for said in history))
    if history and not results and (last := await conversation.last_result()):
        results.append(last)
    for result in results[-8:]:
        figures = figures and _missing(figures, await _stored(context, result))
    figures = _missing(figures, _known(said.answer for said in history if said.sourced and not results))
    if not (shown := list(dict.fromkeys(figure.text for figure in figures))):
        return []
    listed = "; ".join(shown[:MAX_SHOWN]) + (
        f" and {len(shown) - MAX_SHOWN} more" if shown[MAX_SHOWN:] else ""
    )
    return [f"Not found in the rows, passages or question, so check before use: {listed}."]
