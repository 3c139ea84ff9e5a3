"""Against llama.cpp's own server, with real weights."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from harnesses.errors import ModelError
from harnesses.models import Request
from tests.support import ROOT, until
from tests.support.install import threadcrew, write_install
from tests.support.local_model import small_model, small_model_folder

pytestmark = pytest.mark.timeout(400)

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
SHORT = {"window": 1024, "options": {"max_tokens": 16}}


@pytest.fixture(scope="module")
def weights():
    return small_model()


def running(pid):
    """An orphan that has ended stays a zombie where nothing reaps it, as in some containers."""
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


async def test_a_turn_runs_on_a_folder_of_safetensors(tmp_path, weights):
    write_install(tmp_path, model=f"local:{small_model_folder()}", providers={"local": SHORT})
    done = await threadcrew(tmp_path, "ask", "--json", QUESTION[0]["content"])
    assert done.code == 0, done.err
    assert "Paris" in done.json["text"]
    assert done.json["usage"]["input"] > 0 and done.json["usage"]["cost"] == 0


async def test_the_server_streams_reports_overflow_wants_its_key_and_comes_back(open_models, weights):
    told, shown = [], []
    models = open_models(f"local:{weights}", progress=told.append, local=SHORT)
    model = models.get()
    assert not told
    first, second = await asyncio.gather(
        model.complete(Request(QUESTION, on_text=shown.append)), model.complete(Request(QUESTION))
    )
    assert told == ["Loading the local model…"]
    assert "Paris" in first.message["content"] == "".join(shown)
    assert max(first.usage.cached, second.usage.cached) > 0 and not first.usage.estimated
    assert (await model.complete(Request(QUESTION, options={"max_tokens": 2}))).finish == "length"

    with pytest.raises(ModelError) as caught:
        await model.complete(Request([{"role": "user", "content": "word " * 2000}]))
    assert caught.value.code == "context_overflow"

    server = model._endpoint._server
    url = await server.url()
    assert url.startswith("http://127.0.0.1:")
    async with aiohttp.ClientSession() as http, http.post(f"{url}/chat/completions", json={}) as response:
        assert response.status == 401

    server._child.kill()
    assert "Paris" in (await model.complete(Request(QUESTION))).message["content"]
    await models.close()
    assert not running(server._child.pid)


async def test_the_server_ends_when_we_are_killed(weights):
    code = """if True:
        import asyncio, sys
        from harnesses.models.local.process import LocalServer
        async def main():
            await (server := LocalServer(sys.argv[1], 512, lambda line: None)).url()
            print(server._child.pid, flush=True)
            await asyncio.sleep(300)
        asyncio.run(main())
    """
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", code, weights, cwd=ROOT, stdout=subprocess.PIPE
    )
    try:
        pid = int(await parent.stdout.readline())
        assert running(pid)
        if sys.platform == "linux":
            assert os.environ["OPENAI_API_KEY"] not in Path(f"/proc/{pid}/environ").read_text()
    finally:
        parent.kill()
        await parent.wait()
    await until(lambda: not running(pid))


@pytest.mark.parametrize(
    ("name", "cure"),
    [("notes.txt", "not a GGUF file"), ("half.gguf", "cannot load half.gguf"), ("other", "name a GGUF file")],
)
async def test_a_wrong_file_is_named(open_models, weights, tmp_path, monkeypatch, name, cure):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "notes.txt").write_text("hello")
    with weights.open("rb") as whole:
        (tmp_path / "half.gguf").write_bytes(whole.read(3_000_000))
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ModelError, match=cure):
        await open_models(f"local:{tmp_path / name}").start()


async def test_a_download_is_announced_and_its_failure_has_a_cure(
    open_models, weights, tmp_path, monkeypatch, closed_port
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    told = []
    with pytest.raises(ModelError, match="or set OPENAI_API_KEY") as caught:
        await open_models("local", progress=told.append).start()
    if "Make room" not in str(caught.value):
        assert "SmolLM3-3B (Apache-2.0, 6.2 GB)" in told[0]
