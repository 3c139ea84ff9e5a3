"""The whole service: a real `threadcrew serve`, asked through its HTTP API. Only `limits` differ from the defaults."""

import json
import random
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import aiohttp

from benchmarks.processes import cpu_seconds, peak_mb
from benchmarks.turns import workload as w
from benchmarks.turns.measure import suite
from tests.support import ROOT
from tests.support.install import serving, threadcrew, write_install

LIMITS = {"turns_per_person_hour": 10**6, "tokens_per_day": 10**12}


@contextmanager
def mock_model():
    """Gives its port."""
    command = [sys.executable, "-m", "benchmarks.turns.mock_model"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as mock:
        try:
            yield int(mock.stdout.readline())
        finally:
            mock.terminate()


def write_resources(folder):
    chance = random.Random(1)
    regions = [w.ROW, *(f"region-{n:02}" for n in range(19))]
    rows = [f"{n},{chance.choice(regions)},{chance.randint(100, 99_999) / 100:.2f}\n" for n in range(5000)]
    (folder / "orders.csv").write_text("id,region,amount\n" + "".join(rows))
    (folder / "handbook").mkdir()
    (folder / "handbook" / "support.md").write_text(f"# Support\n\n{w.PASSAGE} {w.TOOL_RESULT}")
    for n in range(50):
        (folder / "handbook" / f"page-{n}.md").write_text(f"# Rule {n}\n\nRule {n} is about topic {n}.")
    return {"sales": {"sql": "orders.csv"}, "handbook": {"documents": "handbook"}}


@asynccontextmanager
async def service(port, *, workers=1, env=None):
    """Gives the servers and a function that takes one turn, through each of them in rotation."""
    env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": w.API_KEY} | (env or {})
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        team = w.team(alpha="sales", beta="handbook")
        write_install(folder, team, model=w.MODEL, resources=write_resources(folder), limits=LIMITS)
        key = (await threadcrew(folder, "keys", "create", "bench", env=env)).out.strip()
        servers = [await stack.enter_async_context(serving(folder, env)) for _ in range(workers)]
        session = await stack.enter_async_context(
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), headers={"Authorization": f"Bearer {key}"}
            )
        )
        rotation = list(servers)

        async def turn(question, emit):
            rotation.append(server := rotation.pop(0))
            body = {"question": question, "streaming": True}
            async with session.post(f"{server.url}/api/v1/prediction/desk", json=body) as response:
                assert response.status == 200, (folder / "serve.log").read_text()[-4000:]
                async for line in response.content:
                    if line == b"event: partial\n":
                        emit(json.loads((await response.content.readline())[6:])["text"])

        yield servers, turn


async def measure_service(port):
    async with service(port) as ((server,), turn):
        pid = server.process.pid
        return await suite(port, turn, lambda: cpu_seconds(pid), lambda: peak_mb(pid))
