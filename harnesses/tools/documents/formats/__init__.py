"""The formats that are read. A reader takes bytes, gives sections, and raises ValueError with a cause."""

from pathlib import PurePath

MAX_BYTES = 100 << 20
MAX_CHARACTERS = 30_000_000

TEXT = "text:read_text"
READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "text:read_markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ".adoc"), TEXT),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html:read_html"),
    ".pdf": "pdf:read_pdf",
    ".docx": "word:read_docx",
    ".pptx": "slides:read_pptx",
}
SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX or PDF"),
    **dict.fromkeys((".ppt", ".odp"), "PPTX or PDF"),
    ".epub": "PDF",
}
"""Documents that are not read. They are named, so that nobody thinks that they were searched."""


def suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


DOCUMENTS = (*READERS, *SAVE_AS)
