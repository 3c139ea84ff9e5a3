"""Store a small installation in today's format: `python -m tests.storage.formats.make`.

Run it with each new migration. Once a format is released, its file must never change: it stands for users' data.
"""

import asyncio
import gzip
import os
import tempfile
from pathlib import Path

from benchmarks.faults import isolate
from storage.copying import backup
from storage.schema import revisions
from tests.support.install import add_key, running, write_install
from tests.support.memory_platform import MemoryPlatform
from tests.support.model import ScriptedModel, say
from tests.support.rows import COUNTER, COUNTING_TEAM, count_then

COMMANDS = ["bind desk", "budget channel 90000 tokens", "schedule add 0 9 * * mon Europe/Paris What sold?"]


async def make(folder):
    async with ScriptedModel() as model:
        os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY=model.key)
        model.script(*count_then(say("There are 250.")), *count_then(say("", gate=asyncio.Event())))
        file = write_install(folder, COUNTING_TEAM)
        async with running(file, chat := MemoryPlatform(), resources=COUNTER) as app:
            for command in COMMANDS:
                await chat.command(command, who="admin")
            await add_key(app.store, "ci")
            await chat.say("How many?", "finished")
            await app.tasks.wait()
            await chat.click(chat.posts("finished")[-1], "👎", "finished")
            await chat.say("How many now?", "unfinished")
            while len(model.requests) < 4:
                await asyncio.sleep(0.05)
            backup(app.store.db.url, folder / "copy.db")
    return (folder / "copy.db").read_bytes()


if __name__ == "__main__":
    isolate()
    with tempfile.TemporaryDirectory() as folder:
        data = asyncio.run(make(Path(folder)))
    Path(__file__).with_name(f"{revisions()[-1]}.db.gz").write_bytes(gzip.compress(data, mtime=0))
