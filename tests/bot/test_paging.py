"""Pages, for any size of result and page."""

import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot import words
from bot.commands import table
from bot.paging import Page
from harnesses.rows import Result, chunk_span, pack, slice_rows


@given(total=st.integers(1, 450), size=st.integers(1, 100))
def test_following_the_button_shows_each_row_once(total, size):
    result, chunks = Result("r", ["n"], total), pack([[n] for n in range(total)])
    shown, start, pages = [], 0, 0
    while start is not None:
        span, pages = chunk_span(start, size), pages + 1
        grid, offered = Page(
            result, start, size, slice_rows(chunks[span.start : span.stop], start, size)
        ).parts()
        numbers = [int(n) for n in re.findall(r"\d+", grid.caption)]
        assert numbers[:4] == [len(shown) + 1, len(shown) + len(grid.rows), total, pages]
        shown += [int(cell) for (cell,) in grid.rows]
        start = next((int(b.command.split()[-1]) for b in offered.buttons if b.label == "Show more"), None)
        assert ("show more" in grid.caption) == (start is not None) == (pages < numbers[4])
    assert shown == list(range(total))


def test_show_more_in_any_case_or_punctuation_and_nothing_else():
    for text in (
        "show more",
        "Show More!",
        '"SHOW MORE".',
        "show-more",
        " show me more, please ",
        "next page",
    ):
        assert table.spoken(text) == "more"
    for text in (
        "show more orders from March",
        "show me the revenue",
        "help me with this",
        "stop loss rules?",
    ):
        assert table.spoken(text) is None


@given(st.text("a1 *_`[]()<>|~#&!\\:/.", min_size=1).map(lambda text: f"x{text}x"))
def test_escaped_text_stays_text(text):
    (inline,) = [
        token
        for token in MarkdownIt().enable(["table", "strikethrough"]).parse(words.escape(text))
        if token.type == "inline"
    ]
    assert [(child.type, child.content) for child in inline.children] == [("text", text)]
