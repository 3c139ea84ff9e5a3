"""The OpenAPI description agrees with the server, and generated requests break nothing."""

import asyncio
import math
import sys
from pathlib import Path

from bot.api.app import ENDPOINTS
from tests.support.model import say


async def test_every_endpoint_is_described(api):
    _, description = await (await api.start()).call("GET", "/api/v1/openapi.json")
    described = {
        (m.upper(), path) for path, item in description["paths"].items() for m in item if m != "parameters"
    }
    assert described == {(method, path) for method, path, _ in ENDPOINTS} | {("GET", "/api/v1/ping")}


async def test_schemathesis_finds_no_server_error(api, model, tmp_path):
    client = await api.start(limits={"turns_per_person_hour": 10_000})
    model.script(say("{}", times=math.inf))
    run = (await client.ask("Hello"))[1]["run"]
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.team" = "desk"\n"path.run" = "{run}"\n')
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{client.url}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {client.key}", "--seed", "1", "--max-examples", "15"),
        *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"),
        *("--suppress-health-check", "all"),
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
    )
    out, _ = await process.communicate()
    assert process.returncode == 0, out.decode()
    assert len(model.requests) > 10
