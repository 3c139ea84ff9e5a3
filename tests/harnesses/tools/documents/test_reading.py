"""Files as people save them, and files that cannot be read."""

import io
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harnesses.tools.documents import reader
from harnesses.tools.documents.passages import LONG, split
from harnesses.tools.documents.reading import read
from harnesses.tools.documents.terms import weight

SAVED = Path(__file__).with_name("saved")
LUNCH = "A café lunch in Zürich is covered up to €42 – “no wine”."
HOTELS = "Country | City | Limit\nNorway | Oslo | 190\nNorway | Bergen | 150"
TOKYO = "东京的酒店上限是两万日元。"


def places(name, content=None):
    content = (SAVED / name).read_bytes() if content is None else content
    reading = read(name, content.encode() if isinstance(content, str) else content)
    assert reading.problem == ""
    return [(passage.location, passage.text) for passage in reading.passages]


def docx_with(body):
    """The saved DOCX with another body."""
    with zipfile.ZipFile(SAVED / "travel.docx") as old, zipfile.ZipFile(out := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            part = old.read(name)
            if name == "word/document.xml":
                part = part.partition(b"<w:body>")[0] + f"<w:body>{body}</w:body></w:document>".encode()
            new.writestr(name, part)
    return out.getvalue()


def scan():
    Image.new("RGB", (60, 60), "grey").save(out := io.BytesIO(), "PDF")
    return out.getvalue()


def test_docx_keeps_headings_footnotes_links_and_merged_cells():
    assert places("travel.docx") == [
        ("Meals", f"{LUNCH} [Tips are included.]\n\nKeep the receipt.\n\nAsk the finance office first."),
        ("Hotels", f"{HOTELS}\n\n{TOKYO}"),
    ]


def test_html_keeps_headings_and_merged_cells():
    assert places("travel.html") == [
        ("Meals", f"{LUNCH}1\n\nKeep the receipt.\n\nAsk the finance office first."),
        ("Hotels", f"{HOTELS}\n\n{TOKYO}\n\n1Tips are included."),
    ]


def test_pdf_is_located_by_page():
    [(first, meals), (second, hotels)] = places("travel.pdf")
    assert (first, second) == ("page 1", "page 2")
    assert f"{LUNCH}1\n• Keep the receipt." in meals
    assert hotels == f"Hotels\nCountry City Limit\nNorway Oslo 190\nBergen 150\n{TOKYO}"


def test_pptx_keeps_groups_notes_and_tables():
    assert places("launch.pptx") == [
        (
            "slide 1",
            "Launch plan\n\nThe café opens in Zürich.\n\nDoors open at noon.\n\nMention the rooftop.",
        ),
        ("slide 2", "Budget\n\nItem | Cost\nPosters | 900"),
    ]


def test_text_loses_its_byte_order_mark():
    [(_, text)] = places("travel.txt")
    assert text.startswith(f"Travel\nMeals\n{LUNCH}") and text.endswith(TOKYO)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((LUNCH, each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("Meals cost £20 at the café. Vavo 👨‍🔬 ✅", "utf-8"),
        ("La política de devolución dura 45 días. El año pasado España pagó más.", "cp1252"),
        ("Zwrot towaru jest możliwy w ciągu 45 dni od dostawy. Życzymy miłego dnia.", "cp1250"),
        ("Товар можно вернуть в течение 45 дней после доставки.", "cp1251"),
        ("顾客可以在收货后四十五天内退货，商品必须干净完整。", "gbk"),
        ("返品は配達から四十五日以内に受け付けます。", "shift_jis"),
    ],
)
def test_encodings_that_editors_save(text, encoding):
    assert places("a.md", f"# Rules\r\n\r\n{text}\r\n".encode(encoding)) == [("Rules", text)]


def test_a_coloured_log_is_text():
    assert places("a.log", "\x1b[31mERROR\x1b[0m disk\n\x1b[32mOK\x1b[0m") == [("", "ERROR disk\nOK")]


def test_markdown_headings_are_not_found_in_code_or_front_matter():
    text = "---\nowner: Ann\n---\nGuide\n=====\n## **Set** [up](x) ##\n"
    text += "```sh\n# note\n\nmake\n```\n###\xa0C#\nUse it.\n## Empty"
    assert places("a.md", text) == [
        ("", "owner: Ann"),
        ("Set up", "```sh\n# note\n\nmake\n```"),
        ("Set up › C#", "Use it."),
        ("Empty", "Empty"),
    ]


def test_html_gives_only_what_a_reader_sees():
    page = (
        "<title>Help</title><nav>Home</nav><script>x()</script><p hidden>Old</p><!-- note -->"
        "<table><tr><td><h2>Fees</h2>Re<b>fund</b> &amp;\n go<br>now</table>"
    )
    assert places("a.html", page) == [("Fees", "Refund & go\nnow")]


@pytest.mark.parametrize("unit", ["<div/>", "<dd><li>", "<ul><li>", "<table><tr><td>", "<span><div></span>"])
def test_endless_html_is_refused_however_it_nests(unit):
    assert read("a.html", unit.encode() * 10_000).problem == "it is nested over 3,000 deep"


@pytest.mark.parametrize("unit", ["<p>x", "<li>x", "<tr><td>x<td>", "<div><b>x</div>", "x<svg><path/></svg>"])
def test_long_html_that_leaves_out_end_tags_is_read(unit):
    assert "".join(text for _, text in places("a.html", unit * 3500)).count("x") == 3500


def test_docx_reads_as_with_its_changes_accepted():
    body = (
        "<w:sdt><w:sdtContent><w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>10</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>20</w:t></w:r></w:ins></w:p></w:sdtContent></w:sdt>"
    )
    assert places("a.docx", docx_with(body)) == [("", "Pay 20")]


def test_each_passage_of_a_long_table_starts_with_its_header():
    rows = [f"| town {n} | {n} |" for n in range(400)]
    found = [
        text.split("\n") for _, text in places("a.md", "\n".join(["| City | Limit |", "|--|--|", *rows]))
    ]
    assert len(found) > 3 and {lines[0] for lines in found} == {"| City | Limit |"}
    assert [line for lines in found for line in lines if "town" in line] == rows


@given(st.text("ab .\n中。", max_size=60), st.integers(1, 400))
def test_splitting_loses_nothing_and_keeps_passages_small(unit, times):
    pieces = list(split(text := unit * times))
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(weight(piece) <= LONG for piece in pieces)


UNREADABLE = {
    "locked.pdf": (lambda: (SAVED / "locked.pdf").read_bytes(), "it is locked with a password"),
    "scan.pdf": (scan, "it is a scan with no text; run OCR on it"),
    "cut.pdf": (lambda: (SAVED / "travel.pdf").read_bytes()[:500], "it is damaged, or no PDF"),
    "cut.docx": (lambda: (SAVED / "travel.docx").read_bytes()[:3000], "it is damaged, or no DOCX file"),
    "renamed.pptx": (lambda: (SAVED / "travel.docx").read_bytes(), "it is damaged, or no PPTX file"),
    "locked.docx": (
        lambda: b"\xd0\xcf\x11\xe0" + bytes(600),
        "it is locked with a password, or older than DOCX",
    ),
    "old.doc": (lambda: b"x", ".doc files are not read; save it as DOCX or PDF"),
    "binary.txt": (lambda: bytes(range(256)) * 9, "it is not text"),
    "empty.md": (bytes, "it holds no text"),
    "deep.html": (lambda: b"<div></span>" * 500_000, "it is nested over 3,000 deep"),
    "deep.docx": (lambda: docx_with("<w:sdt>" * 50_000 + "</w:sdt>" * 50_000), "it is nested too deep"),
    "bomb.docx": (lambda: docx_with("<w:p/>" * 11_000_000), "it is too large once unpacked"),
}


async def test_each_unreadable_file_is_named_with_its_cause_and_the_rest_works(office, monkeypatch):
    monkeypatch.setattr(reader, "MEMORY_MB", 300)
    documents = office.open({name: make() for name, (make, _) in UNREADABLE.items()} | {"good.md": "Tents."})
    with open(office.base / "docs" / "huge.txt", "wb") as file:
        file.truncate(5 << 30)
    assert await office.titles(documents, "tent") == ["good.md"]
    causes = {name: cause for name, (_, cause) in UNREADABLE.items()} | {"huge.txt": "it is over 100 MB"}
    told = [line for line in office.told if not line.startswith("docs: read ")]
    assert told == [f"docs: {name} was not read: {cause}." for name, cause in sorted(causes.items())]


async def test_a_file_that_exhausts_the_child_does_not_take_its_batch_with_it(office, monkeypatch):
    monkeypatch.setattr(reader, "MEMORY_MB", 150)
    documents = office.open(
        {"a.md": "Tents.", "b.docx": docx_with("<w:p/>" * 8_000_000), "c.md": "Tents too."}
    )
    assert sorted(await office.titles(documents, "tent")) == ["a.md", "c.md"]
    [complaint] = documents.library.complaints
    assert complaint.startswith("b.docx was not read") and "memory" in complaint


def test_markdown_loses_its_comments_and_embedded_pictures():
    text = (
        "# Returns\n<!--\n## Old rule\n\n30 days\n--> 45 days. ![Chart](data:image/png;base64,iVBO+Rw0/K==)\n"
    )
    code = "```html\n<!-- kept -->\n```"
    assert places("a.md", f"{text}\n{code}") == [("Returns", f"45 days. ![Chart]()\n\n{code}")]


def test_a_file_that_was_cut_inside_a_character_is_read():
    assert places("a.log", f"{LUNCH} é".encode()[:-1]) == [("", f"{LUNCH} \ufffd")]
