"""HTML: the text that a browser would show, without the site's navigation."""

import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from harnesses.tools.documents.formats.text import decode
from harnesses.tools.documents.passages import Outline, Section, Table

MAX_DEPTH = 3000

_UNSEEN = "script, style, noscript, template, svg, iframe, nav, [hidden], [role=navigation], a.headerlink"
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_PARAGRAPHS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote", "pre", "ul", "ol"),
    *("dl", "figure", "figcaption", "details", "summary", "address", "form", "hr", "table", "tr", "td", "th"),
    *("caption", "center", *_HEADINGS),
}
_LINES = {"br", "li", "dt", "dd", "option"}
_BLOCKS = _PARAGRAPHS | _LINES
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_ENDS = {
    **{name: (name, "p") for name in ("p", "li", "option")},
    **dict.fromkeys(("dd", "dt"), ("dd", "dt", "p")),
    **dict.fromkeys(("td", "th"), ("td", "th", "p")),
    "tr": ("tr", "td", "th", "p"),
    "a": ("a",),
}
"""What a start tag ends, with no end tag needed."""
_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]*+)[^<>]*>")
_SPACE = re.compile(r"\s+")


def read_html(data: bytes) -> list[Section]:
    source = decode(data)
    _check_depth(source)
    page, outline = LexborHTMLParser(source), Outline()
    for node in reversed(page.css(_UNSEEN)):
        node.decompose()
    if (title := page.css_first("title")) and not page.css_first("h1"):
        outline.heading(0, title.text())
    if page.body:
        _read(page.body, outline)
    return outline.finish()


def _check_depth(source: str) -> None:
    """An HTML parser's time grows with the square of the nesting, so count before parsing."""
    stack: list[str] = []
    unclosed: Counter[str] = Counter()
    for tag in _TAG.finditer(source):
        name = tag[2].lower()
        if tag[1]:
            left = unclosed[name] - 1
            while unclosed[name] > left >= 0 and (name in _BLOCKS or stack[-1] not in _PARAGRAPHS):
                unclosed[stack.pop()] -= 1
        elif name not in _VOID and not (tag[0].endswith("/>") and (unclosed["svg"] or unclosed["math"])):
            while stack and stack[-1] in _ENDS.get(name, ()):
                unclosed[stack.pop()] -= 1
            stack.append(name)
            unclosed[name] += 1
            if len(stack) > MAX_DEPTH:
                raise ValueError(f"it is nested over {MAX_DEPTH:,} deep")


def _read(body: LexborNode, outline: Outline) -> None:
    line: list[str] = []
    for part in _parts(body):
        if isinstance(part, str) and part != "\n\n":
            line.append(part)
            continue
        outline.add(re.sub(r" ?\n[ \n]*", "\n", re.sub(" +", " ", "".join(line))))
        line.clear()
        if isinstance(part, str):
            continue
        if part.tag == "table":
            outline.add(_flat(caption) if (caption := part.css_first("caption")) else "")
            outline.add(_table(part))
        elif part.tag == "pre":
            outline.add(part.text())
        else:
            outline.heading(_HEADINGS[part.tag or ""], _flat(part))


def _parts(root: LexborNode, *, flat: bool = False) -> Iterator[str | LexborNode]:
    """Text and breaks in reading order. Unless `flat`, headings, code and tables of data come whole."""
    ahead: list[str | LexborNode] = ["\n\n", *reversed(list(root.iter(include_text=True)))]
    while ahead:
        node = ahead.pop()
        if isinstance(node, str):
            yield node
        elif (tag := node.tag) == "-text":
            yield _SPACE.sub(" ", node.text())
        elif not flat and (tag in _HEADINGS or tag == "pre" or (tag == "table" and _holds_data(node))):
            yield node
        else:
            gap = "\n\n" if tag in _PARAGRAPHS else "\n" if tag in _LINES else ""
            ahead += [gap, *reversed(list(node.iter(include_text=True))), gap]


def _holds_data(table: LexborNode) -> bool:
    """Older pages lay everything out in tables."""
    return len(table.css("table, h1, h2, h3")) == 1


def _flat(node: LexborNode) -> str:
    return "".join(part for part in _parts(node, flat=True) if isinstance(part, str))


def _table(table: LexborNode) -> Table:
    """A cell that spans rows is repeated in each, and one that spans columns keeps them in line."""
    rows, above = [], dict[int, tuple[str, int]]()
    for number, row in enumerate(table.css("tr")):
        cells: list[str] = []
        for cell in (cell for cell in row.iter() if cell.tag in ("td", "th")):
            while (held := above.get(len(cells))) and held[1] > number:
                cells.append(held[0])
            for text in [_flat(cell), *[""] * (_span(cell, "colspan") - 1)]:
                above[len(cells)] = (text, number + _span(cell, "rowspan"))
                cells.append(text)
        rows.append(cells)
    return Table.of(rows)


def _span(cell: LexborNode, name: str) -> int:
    value = cell.attributes.get(name) or ""
    return int(value) if value.isdecimal() and len(value) < 3 else 1
