"""A thread's documents. Their index is kept only in memory, so deleting a thread leaves nothing on disk."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

from harnesses.conversation import Conversation
from harnesses.errors import ToolError
from harnesses.events import File
from harnesses.tools.documents import formats
from harnesses.tools.documents.index import Index, View
from harnesses.tools.documents.indexing import to_the_end
from harnesses.tools.documents.reader import Reader
from harnesses.tools.documents.reading import Reading

MAX_THREADS = 100
MAX_PASSAGES = 100_000
"""Past either, the index that was used longest ago is dropped, and built again when it is needed."""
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


class _Thread:
    def __init__(self) -> None:
        self.index = Index()
        self.view = self.index.view()
        self.lock = asyncio.Lock()


class ThreadIndexes:
    def __init__(self) -> None:
        self._threads: OrderedDict[str, _Thread] = OrderedDict()
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def view(self, conversation: Conversation, files: dict[str, File]) -> View:
        """An index of exactly these files."""
        if (key := conversation.key("thread")) not in self._threads:
            self._threads[key] = _Thread()
        self._threads.move_to_end(key)
        async with (thread := self._threads[key]).lock:
            held = {name: entry.stamp for name, entry in thread.view.entries.items()}
            if held != {name: file.id for name, file in files.items()}:
                async with self._turns:
                    await _update(thread, conversation, files, held)
                self._trim()
            return thread.view

    def _trim(self) -> None:
        threads = self._threads
        while len(threads) > 1 and (
            len(threads) > MAX_THREADS or sum(thread.view.size for thread in threads.values()) > MAX_PASSAGES
        ):
            threads.popitem(last=False)


async def _update(
    thread: _Thread, conversation: Conversation, files: dict[str, File], held: dict[str, str]
) -> None:
    fresh = {name: file for name, file in files.items() if held.get(name) != file.id}
    writer = thread.index.writer()
    try:
        writer.remove([*fresh, *(name for name in held if name not in files)])
        async with Reader() as reader:
            for name, file in fresh.items():
                try:
                    [reading] = await reader.read([(name, await conversation.read_file(file.id))])
                except ToolError:
                    reading = Reading("it has expired")
                await to_the_end(partial(writer.add, name, file.id, reading))
        await to_the_end(writer.commit)
    finally:
        await to_the_end(writer.close)
        thread.view = thread.index.view()
