"""PDF: each page's text."""

import re
import unicodedata

import pypdfium2
from pypdfium2 import raw

from harnesses.tools.documents.passages import Section

MAX_PAGES = 10_000
_LIGATURES = re.compile("[\ufb00-\ufb06]")


def read_pdf(data: bytes) -> list[Section]:
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            if len(pdf) > MAX_PAGES:
                raise ValueError(f"it has over {MAX_PAGES:,} pages")
            return [_page(pdf, index) for index in range(len(pdf))]
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise ValueError("it is locked with a password" if locked else "it is damaged, or no PDF") from error


def _page(pdf: pypdfium2.PdfDocument, index: int) -> Section:
    page = pdf[index]
    try:
        text = page.get_textpage().get_text_range().replace("\r\n", "\n")
        text = _LIGATURES.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        scanned = not text.strip() and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        return Section(place=f"page {index + 1}", blocks=[text], scanned=scanned)
    finally:
        page.close()
