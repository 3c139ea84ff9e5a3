"""Tables come out of Markdown, and long Markdown splits, with nothing lost."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from adapters.markdown import Code, cut_code, cut_tables, split, split_lines, utf16_size
from adapters.outbound import Table, Text

WORDS = st.sampled_from(
    [
        "one",
        "two.",
        "**very bold**",
        "`a b`",
        "[a link](http://x.test/a)",
        "売上。",
        "👨‍👩‍👧",
        "x" * 150,
    ]
)
LINE = st.lists(WORDS, min_size=1, max_size=25).map(" ".join)
BODY = st.lists(LINE, min_size=1, max_size=6)
BLOCK = st.one_of(
    LINE,
    LINE.map("## {}".format),
    BODY.map(lambda lines: "\n".join(f"- {line}" for line in lines)),
    BODY.map(lambda lines: "\n".join(["```sql", *(f"CODE {line}" for line in lines), "```"])),
    BODY.map(lambda lines: "\n    ".join(["-   item", "```", *(f"CODE {line}" for line in lines), "```"])),
)


def letters(text):
    return re.sub(r"```(sql)?|\s", "", text)


@given(st.lists(BLOCK, max_size=8).map("\n\n".join), st.integers(60, 400))
def test_pieces_fit_lose_nothing_and_keep_code_as_code(markdown, limit):
    pieces = split(markdown, limit, utf16_size)
    assert all(0 < utf16_size(piece) <= limit for piece in pieces)
    assert letters("\n".join(pieces)) == letters(markdown)

    def code(text):
        return "".join(token.content for token in MarkdownIt().parse(text) if token.type == "fence")

    assert letters("\n".join(map(code, pieces))) == letters(code(markdown))
    for span in ("**very bold**", "[a link](http://x.test/a)", "👨‍👩‍👧"):
        prose = [block for text in pieces for block in cut_code(text) if not isinstance(block, Code)]
        assert "\n".join(prose).count(span) == sum(
            b.count(span) for b in cut_code(markdown) if isinstance(b, str)
        )


@given(st.text(st.sampled_from("ab \n\r\t`~>-#*[]()|😀"), max_size=600), st.integers(60, 100))
def test_any_text_splits_within_the_limit(markdown, limit):
    pieces = split(markdown, limit, utf16_size)
    assert all(utf16_size(piece) <= limit for piece in pieces)
    assert "".join(pieces).count("😀") == markdown.count("😀")


@given(st.text(st.sampled_from("ab \n😀"), max_size=200), st.integers(2, 30))
def test_plain_lines_split_within_the_limit(text, limit):
    pieces = split_lines(text, limit, utf16_size)
    assert all(utf16_size(piece) <= limit for piece in pieces)
    assert "".join(pieces).replace("\n", "") == text.replace("\n", "")


def test_a_cut_falls_between_paragraphs_and_a_heading_stays_with_its_text():
    first, second = "One sentence. " * 5, "Another sentence. " * 4
    assert split(f"{first}\n\n## Next\n\n{second}", 100) == [first.strip(), f"## Next\n\n{second.strip()}"]


def test_a_long_code_block_is_reopened_with_its_language_and_indentation():
    pieces = split("```py\n" + "    value = 1\n" * 8 + "```", 70)
    assert pieces == ["```py\n" + "    value = 1\n" * 4 + "```"] * 2


def test_tables_come_out_with_plain_cells():
    markdown = (
        "Before\n| **Name** | Total |\n|---|---|\n| [a](http://x.test) \\| `b` | $1,200.50 |\n| c |\nAfter"
    )
    table = Table(["Name", "Total"], [["a (http://x.test) | b", "$1,200.50"], ["c", ""]], [False, True])
    assert cut_tables(markdown) == [Text("Before"), table, Text("After")]


@pytest.mark.parametrize("lead", ["", "> ", "  "])
def test_a_cell_with_no_column_is_kept(lead):
    markdown = "\r\n".join(lead + line for line in ("| a | b |", "|-|-|", "| x | y | z |"))
    assert cut_tables(markdown) == [Table(["a", "b"], [["x", "y | z"]], [False, False])]


def test_a_table_in_a_code_block_stays_code():
    markdown = "```\n| a | b |\n|-|-|\n| 1 | 2 |\n```"
    assert cut_tables(markdown) == [Text(markdown)]


def test_tables_with_only_a_line_between_them_both_come_out():
    table = "| a |\n|---|\n| x |"
    found = Table(["a"], [["x"]], [False])
    assert cut_tables(f"{table}\n**Next | more**\n{table}") == [found, Text("**Next | more**"), found]


@pytest.mark.parametrize(
    "markdown", ["a | b\n:-: | -:\nx | y", "1. | a | b |\n   |:-:|-:|\n   | x | y |", "|a|b\n|-|-:\nx|y|"]
)
def test_a_table_is_found_however_it_is_walled_or_indented(markdown):
    assert cut_tables(markdown) == [Table(["a", "b"], [["x", "y"]], [False, True])]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("2*3*4", "2*3*4"),
        ("2**3**4", "2**3**4"),
        ("~~100~~ 80", "~~100~~ 80"),
        ("**5**kg *of* it", "5kg of it"),
    ],
)
def test_a_cell_keeps_the_marks_that_a_figure_needs(cell, shown):
    assert cut_tables(f"| a |\n|---|\n| {cell} |")[0].rows == [[shown]]


def test_a_table_that_would_be_all_padding_stays_text():
    markdown = "|a" * 250 + "|\n" + "|-" * 250 + "|" + "\n|1" * 250
    assert cut_tables(markdown) == [Text(markdown)]


@given(st.text(st.sampled_from("a1||-\n\n >:"), max_size=60))
def test_cutting_tables_loses_no_letter(rest):
    markdown = f"|a|\n|-|\n{rest}\n|-|-|\n{rest}"
    cells = [
        [part.markdown] if isinstance(part, Text) else [*part.columns, *(c for row in part.rows for c in row)]
        for part in cut_tables(markdown)
    ]
    assert sum(cell.count("a") for part in cells for cell in part) == markdown.count("a")
