"""What DOCX and PPTX share: both are zip files of XML."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from lxml.etree import XMLSyntaxError

MAX_XML = 60 << 20
MAX_UNPACKED = 300 << 20
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


@contextmanager
def unpacking(data: bytes, kind: str) -> Iterator[BytesIO]:
    """The file, once its size is known to be sane. A failure to parse it becomes a cause."""
    if data.startswith(_COMPOUND_FILE):
        raise ValueError(f"it is locked with a password, or older than {kind}")
    damaged = ValueError(f"it is damaged, or no {kind} file")
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            parts = archive.infolist()
    except zipfile.BadZipFile as error:
        raise damaged from error
    xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    if xml > MAX_XML or sum(part.file_size for part in parts) > MAX_UNPACKED:
        raise ValueError("it is too large once unpacked")
    try:
        yield BytesIO(data)
    except XMLSyntaxError as error:
        raise (ValueError("it is nested too deep") if "depth" in str(error) else damaged) from error
    except (KeyError, ValueError, zipfile.BadZipFile) as error:  # these name the library's own objects
        raise damaged from error
