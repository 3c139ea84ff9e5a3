"""Call a resource's tools with no model, and find the outside programs that `.ci/install` fetches."""

import os
import shutil
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from harnesses import events
from harnesses.conversation import MemoryConversation, describe_file
from harnesses.ids import new_id
from harnesses.models import Models
from harnesses.report import Report
from harnesses.tools.base import Context, Host
from harnesses.tools.catalog import Catalog
from tests.support import need, program

INSTALLED = Path.home() / ".cache" / "threadcrew-tests"


def npm_program(folder, name):
    found = shutil.which(name, path=INSTALLED / folder / "node_modules" / ".bin")
    return need(found, f"{name}: run .ci/install/{folder}.sh")


def processes_with(marker):
    """Ids of the processes whose command line holds a marker that the test made up."""
    found = []
    for id in filter(str.isdecimal, os.listdir("/proc")):
        try:
            if marker.encode() in Path(f"/proc/{id}/cmdline").read_bytes():
                found.append(int(id))
        except (FileNotFoundError, ProcessLookupError):
            continue
    return found


@asynccontextmanager
async def catalog_in(folder, **declared):
    (cache := folder / "home" / "cache").mkdir(parents=True, exist_ok=True)
    catalog = Catalog(declared, Host(folder, cache, Models(), print))
    try:
        yield catalog
    finally:
        await catalog.close()


class Thread:
    """An agent in one thread, which holds these resources."""

    def __init__(self, catalog, *names, conversation=None):
        self.catalog, self.names = catalog, names
        self.conversation = conversation or MemoryConversation()
        self.files, self.skills = [], {}
        self.next_run()

    def next_run(self):
        self.report = Report(new_id(), "desk")
        self.report.apply(events.Specialist("coder", "running"))

    @property
    def context(self):
        return replace(
            Context(self.conversation, self.report, "coder", "", self.files, 4000), skills=self.skills
        )

    async def upload(self, name, data):
        self.files.append(file := describe_file(name, "text/plain", data, "upload"))
        await self.conversation.keep_file(file, data)

    async def tools(self):
        found = {}
        for name in self.names:
            resource = self.catalog[name]
            found |= {tool.name: tool for tool in await resource.tools({name: resource}, self.context)}
        return found

    async def brief(self):
        resource = self.catalog[self.names[0]]
        return await resource.brief({self.names[0]: resource}, "", self.context)

    async def call(self, name, /, **arguments):
        tool = (await self.tools())[name]
        output = await tool.run(tool.parse(arguments), self.context)
        self.report.apply(events.Tool("coder", len(self.report.log), 0, name, "done", arguments, output))
        return output

    async def python(self, code):
        return (await self.call("python", code=code)).text.strip()

    async def shell(self, command):
        return (await self.call("shell", command=command)).text.strip()

    async def sent(self):
        return {file.name: await self.conversation.read_file(file.id) for file in self.report.artifacts}


def filesystem_server(folder, **options):
    """The settings of the reference server that reads and writes files, here in one folder."""
    folder.mkdir(exist_ok=True)
    command = [program("node"), npm_program("mcp-servers", "mcp-server-filesystem"), str(folder)]
    return {"mcp": {"command": command, **options}}
