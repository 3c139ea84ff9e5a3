"""What the index holds of a file, as lines of JSON. The child that reads the file writes them."""

import base64
import hashlib
import os
from collections.abc import Iterator

import orjson

from harnesses.tools.documents import terms
from harnesses.tools.documents.languages import ENGLISH
from harnesses.tools.documents.passages import Passage
from harnesses.tools.documents.reading import Reading, read


def digest(passage: Passage) -> str:
    return hashlib.blake2b(passage.whole.encode(), digest_size=8).hexdigest()


def records(name: str, stamp: str, reading: Reading) -> Iterator[str]:
    # The entry rides on the first passage: a record of its own would skew the average length.
    first = {"entry": orjson.dumps([name, stamp, len(reading.passages), reading.problem]).decode()}
    if not reading.passages:
        yield orjson.dumps({"name": name} | first).decode()
    title, language = os.path.splitext(name)[0], ENGLISH
    for passage in reading.passages:
        language = terms.language_of(passage.whole, language)
        stems, starts, runs = terms.index_terms(f"{title}\n{passage.whole}", language)
        keys = {"name": name, "id": f"{name}#{passage.number}", "digest": digest(passage)}
        found_by = {"language": language, "stems": stems, "starts": starts, "runs": runs}
        stored = {"passage": base64.b64encode(orjson.dumps(passage)).decode()}
        yield orjson.dumps(keys | found_by | stored | first).decode()
        first = {}


def write_records(files: list[tuple[str, str, str]], spool: str) -> None:
    """Each file is a name, a stamp and a path. A reply as large as the records would stall the parent."""
    try:
        with open(spool, "w", encoding="utf-8") as out:
            for name, stamp, path in files:
                out.writelines(f"{line}\n" for line in records(name, stamp, read(name, path)))
    except OSError as error:
        raise ValueError(error.strerror) from error
