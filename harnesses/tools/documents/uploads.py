"""A thread's documents. Their index is in the thread's private cache, so it goes when the thread does."""

import asyncio
import shutil
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePath

from harnesses.conversation import Conversation
from harnesses.errors import ToolError
from harnesses.events import File
from harnesses.tools.base import Host
from harnesses.tools.documents import formats, indexing
from harnesses.tools.documents.folder import Found
from harnesses.tools.documents.index import VERSION, View

MAX_OPEN = 32
"""Past this, the index that was used longest ago is closed."""
AT_ONCE = 2

_TEXT = (".log", ".yaml", ".yml", ".toml", ".ini", ".xml", ".sql", ".sh", ".js", ".ts", ".go", ".rs", ".eml")
_TABLES = (".csv", ".tsv")


def is_document(file: File) -> bool:
    """Logs and code count too: whoever attached one meant it to be read. Tables are the analyst's."""
    suffix = formats.suffix(file.name)
    plain = not suffix or suffix in _TEXT or file.type.startswith("text/")
    return suffix in formats.DOCUMENTS or (plain and suffix not in _TABLES)


def documents_of(files: Sequence[File]) -> dict[str, File]:
    """Each under a name of its own."""
    named: dict[str, File] = {}
    for file in files:
        if is_document(file):
            name, path, copy = file.name, PurePath(file.name), 1
            while name in named:
                name = f"{path.stem} ({(copy := copy + 1)}){path.suffix}"
            named[name] = file
    return named


class ThreadIndexes:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._open: OrderedDict[str, View] = OrderedDict()
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def view(self, conversation: Conversation, files: dict[str, File]) -> View:
        """An index of exactly these files."""
        view = self._open.get(key := conversation.key("thread"))
        held = view and {name: entry.stamp for name, entry in view.entries.items()}
        if not view or held != {name: file.id for name, file in files.items()}:
            folder = self._host.private(key) / f"documents-{VERSION}"
            try:
                view = await self._update(folder, conversation, files)
            except (OSError, ValueError) as error:
                self._host.progress(f"uploads: cannot keep an index in {folder}: {error}")
                raise ToolError("The index of this thread's files cannot be written; see the log.") from error
        self._open[key] = view
        self._open.move_to_end(key)
        if len(self._open) > MAX_OPEN:
            self._open.popitem(last=False)
        return view

    async def _update(self, folder: Path, conversation: Conversation, files: dict[str, File]) -> View:
        copies = folder / "copies"
        found = {name: Found(str(copies / f.digest), f.size, f.id) for name, f in files.items()}
        async with indexing.locked(folder) as cache:
            if not (fresh := cache.changes(found)[0]):
                return await cache.update(found, lambda news: None)
            async with self._turns:
                try:
                    await asyncio.to_thread(copies.mkdir, exist_ok=True)
                    for name in fresh:
                        found[name] = await _copy(conversation, found[name])
                    return await cache.update(found, lambda news: None)
                finally:
                    await indexing.to_the_end(partial(shutil.rmtree, copies, ignore_errors=True))


async def _copy(conversation: Conversation, upload: Found) -> Found:
    try:
        data = await conversation.read_file(upload.stamp)
    except ToolError:
        return upload._replace(path="")
    await indexing.to_the_end(partial(Path(upload.path).write_bytes, data))
    return upload
