from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnesses import Crew
from harnesses.tools.figures import unfounded
from tests.support.model import call, say

READ = [
    "USA | 523.06\nAll | 1234567.891\nshare | 0.2246\nloss | -20.50\n2026-03-04\nWithin thirty days. 5.651"
]


@pytest.mark.parametrize(
    "answer",
    [
        "$523.06, or 523,06 €, about 523, 523.1 or 520",
        "1,234,567.89 or 1.234.567,89 or 1 234 568, so $1.2M, 1.23 million, 1,235k or 123万",
        "22.5% or 22 percent; a loss of ($20.50)",
        "On March 4, 2026 (04.03.2026), within 30 days",
        "1. The top 3 in Q1 [2], on the 5th: https://example.com/77",
        "123万4568円, ５２３．０６, 12.3 lakh, 1,2 млн or 1,2 mln",
        "523 m, at 2:45 PM in 2026/27",
    ],
)
def test_rounding_and_formatting_are_not_flagged(answer):
    assert unfounded(answer, READ) == []


@pytest.mark.parametrize("figure", ["523.60", "532.06", "524", "1.3M", "23%", "600", "2025", "45", "52,306"])
def test_a_figure_that_is_nowhere_is_flagged(figure):
    assert unfounded(f"The USA has 523.06 and then {figure}.", READ) == [figure]


@pytest.mark.parametrize("figure", ["5,651", "EUR900", "1億2345万"])
def test_a_figure_is_not_found_by_misreading_it(figure):
    assert len(unfounded(f"The sum is {figure}.", [*READ, "1億 2345"])) == 1


@given(st.decimals(-(10**12), 10**12, places=4), st.integers(0, 4))
def test_any_rounding_of_a_value_is_found(value, places):
    assert unfounded(f"It is {value:,.{places}f}.", [f"total\n{Decimal(value):f}"]) == []


async def test_a_run_flags_only_the_invented_figure_and_its_failed_query_is_retried(tmp_path, model):
    (tmp_path / "t.csv").write_text("n\n" + "".join(f"{n * 7}.25\n" for n in range(100, 250)))
    model.script(
        call("query", {"sql": "SELECT m FROM t"}),
        call("query", {"sql": "FROM t"}, when="Hint: t has n."),
        say("Of 150 values over 650, the last is 1,743.25 and the mean is 9,999.", when="first 50 of 150"),
    )
    team = {"name": "desk", "specialists": {"analyst": {"tools": ["data", "scratch"]}}}
    async with Crew(team, {"data": {"sql": str(tmp_path / "t.csv")}}, model="gpt-5-mini") as crew:
        result = await crew.run("Which values are over 650?")
    assert result.notes == ["Not found in the rows, passages or question, so check before use: 9,999."]
    assert [call.status for call in result.agents["analyst"].calls.values()] == ["retried", "done"]
