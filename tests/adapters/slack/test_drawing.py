"""Whatever a post holds, its pieces keep to Slack's limits and lose nothing."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.outbound import Button, Card, Chip, Post, Step, Table, Text
from adapters.slack import drawing, markup, pieces, tables
from tests.support.slack.reader import see
from tests.support.slack.rules import check_blocks

FRAGMENTS = [
    "<",
    ">",
    "!",
    "@",
    "here",
    "<!channel>",
    "<@U1>",
    "`",
    "```",
    "\n",
    "\\",
    " ",
    "&",
    "[",
    "](",
    ")",
    "![a](",
]
tricky = st.lists(
    st.sampled_from(
        [
            *FRAGMENTS,
            "https://a.example/x",
            "**",
            "字",
            "]: ",
            "https&#58;//a.b",
            "a.example/x",
            "x.a.example",
        ]
    ),
    max_size=14,
).map("".join)


def drawn(post, edit=False):
    """Each piece in each form, checked against the limits."""
    for piece in pieces.split(post):
        forms = list(drawing.forms(piece, edit=edit))
        for form in forms:
            check_blocks(form.get("blocks", []))
            assert 0 < len(form["text"]) <= (4000 if form.get("blocks") else 40_000)
        yield [see(form | {"ts": "1", "_unfurls": edit}, {}) for form in forms]


@settings(max_examples=400)
@given(tricky, st.booleans())
def test_no_text_pings_and_no_edit_unfurls(text, edit):
    assert not any(seen.pings for forms in drawn(Post.of(text), edit) for seen in forms), repr(text)


@pytest.mark.parametrize(
    "text",
    [
        "a < b > c & d, 3<5",
        "> quoted\n\n- item",
        "`List<int>` and <https://a.example?x=1&y=2>",
        "```html\n<!DOCTYPE html><!-- a -->\n<b>&amp;</b> ![\n```",
        "ann@hereford.example",
    ],
)
def test_harmless_markdown_is_sent_as_it_is(text):
    assert markup.disarm(text) == text


@settings(max_examples=15)
@given(
    st.sampled_from(["", "<a>", "&", "字😀", "<!here>", "www.a.bc "]),
    st.sampled_from([" ", "\n", "\n\n", "\n- "]),
    st.booleans(),
)
def test_a_long_answer_keeps_every_word_in_every_form(filler, between, code):
    text = between.join(f"{filler * 6}§{n};" for n in range(500 if filler else 2500))
    forms = list(drawn(Post.of(f"```\n{text}\n```" if code else text)))
    for messages in zip(*forms, strict=True):
        assert re.sub(r"[^§\d]", "", "".join(seen.text for seen in messages)) == re.sub(r"[^§\d]", "", text)


@settings(max_examples=15)
@given(
    st.integers(1, 45),
    st.integers(0, 110),
    st.sampled_from(["", "<@U1>", "😀", "&", "a\nb"]),
    st.sampled_from([0, 3, 900]),
)
def test_any_table_fits(columns, rows, filler, length):
    rows = min(rows, 2) if length == 900 else rows
    table = Table([filler * length] * columns, [["§" + filler * length] * columns] * rows)
    repeats = (max(columns, 2) - 2) // 19
    for messages in zip(*drawn(Post([table])), strict=True):
        assert sum(seen.text.count("§") for seen in messages) == rows * (columns + repeats)


@pytest.mark.parametrize(("width", "rows"), [(5, 50), (300, 25), (20_000, 1)])
def test_a_page_is_what_fits_one_message(width, rows):
    assert tables.page_size(Table(["a"], [["x" * width]] * 100)) == rows


@pytest.mark.parametrize(("steps", "chips"), [(0, 0), (1, 200), (80, 12)])
def test_any_card_fits_beside_an_answer(steps, chips):
    chip = Chip("query · done", "why " * 300, "SELECT " * 2000, Button("SQL and rows", "call"))
    step = Step("analyst", "title " * 100, "stopped", 2, ["task " * 900], [chip] * chips)
    card = Card("run", "stopped", "desk · Stopped", ["intro " * 99], [step] * steps, open=True, toggle="card")
    *_, last = drawn(Post([Text("answer " * 1000), card]))
    assert all("desk · Stopped" in seen.text for seen in last)
    assert all(len(seen.text) < 13_000 for seen in last)


def test_mrkdwn_has_lists_quotes_and_code():
    text = "1. *one*\n   - ~~two~~\n2. `<b>`\n\n> so\n\n```sql\na < b\n```"
    assert markup.mrkdwn(text) == "1. _one_\n    • ~two~\n2. `&lt;b&gt;`\n\n> so\n\n```\na &lt; b\n```"


def test_an_edit_writes_as_code_the_host_names_that_could_carry_words():
    text = "See a.example/secret, secret.a.example or refunds.md, e.g. version 1.2.3."
    assert (
        markup.inert(text) == "See `a.example/secret`, `secret.a.example` or refunds.md, e.g. version 1.2.3."
    )


@pytest.mark.parametrize("mark", ["*", "*_", "~~**"])
def test_emphasis_nested_without_end_is_still_drawn(mark):
    text = f"{mark * 900}deep{mark[::-1] * 900}"
    assert all("deep" in seen.text for forms in drawn(Post.of(text)) for seen in forms)


def test_a_long_first_cell_is_not_repeated_whole_for_every_group_of_columns():
    table = Table(["a"] * 200, [["§" * 5000] + ["b"] * 199])
    assert (
        5000
        <= sum(cell.count("§") for piece in tables.split(table) for row in piece.rows for cell in row)
        < 6000
    )


@pytest.mark.parametrize("text", ["```SELECT kept\nFROM t\n```", "[a](b is kept) www.a.example"])
def test_words_where_markdown_expects_none_are_still_sent(text):
    assert all("kept" in str(form.get("blocks") or form) for form in drawing.forms(Post.of(text), edit=True))
