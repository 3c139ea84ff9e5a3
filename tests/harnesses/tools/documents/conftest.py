import pytest

from harnesses.conversation import MemoryConversation, describe_file
from harnesses.models import Models
from harnesses.report import Report
from harnesses.tools.base import Context, Host
from harnesses.tools.documents import Documents
from harnesses.tools.documents.reader import Reader


class Office:
    """Folders of documents, and one thread in which an agent uses them."""

    def __init__(self, base):
        self.base, self.told, self.opened = base, [], []
        self.thread, self.room = MemoryConversation(), 8000
        self.host = Host(base, base / "cache", Models(), self.told.append)

    def write(self, files, folder="docs"):
        (self.base / folder).mkdir(exist_ok=True)
        for name, content in files.items():
            (path := self.base / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.base / folder

    def open(self, files=None, folder="docs", **options):
        if files is not None:
            self.write(files, folder)
        self.opened.append(Documents.from_config(folder, {"documents": folder, **options}, self.host))
        return self.opened[-1]

    async def upload(self, name, content, type="application/octet-stream"):
        data = content.encode() if isinstance(content, str) else content
        await self.thread.keep_file(describe_file(name, type, data, "upload"), data)

    async def context(self, question=""):
        files = await self.thread.files()
        return Context(self.thread, Report("run", "team"), "researcher", question, files, self.room)

    async def brief(self, task, question="", **held):
        return await Documents.brief(held, task, await self.context(question))

    async def tools(self, **held):
        return {tool.name: tool for tool in await Documents.tools(held, await self.context())}

    async def call(self, name, arguments, **held):
        tool = (await self.tools(**held))[name]
        return await tool.run(tool.parse(arguments), await self.context())

    async def titles(self, documents, question):
        return [hit.passage.title for hit in await documents.library.search(question, 10, 0.5)]


@pytest.fixture
async def office(tmp_path, model):
    yield (office := Office(tmp_path))
    for documents in office.opened:
        await documents.close()
    await office.host.models.close()


@pytest.fixture
def were_read(monkeypatch):
    names, read = [], Reader.read

    async def spy(self, files):
        names.extend(files)
        return await read(self, files)

    monkeypatch.setattr(Reader, "read", spy)
    return names
