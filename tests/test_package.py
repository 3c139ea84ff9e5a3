"""The wheel holds all that the program needs."""

import asyncio
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import ROOT, need
from tests.support.install import threadcrew
from tests.support.model import call, say

PACKAGES = ("adapters", "bot", "harnesses", "storage")


async def test_the_wheel_answers_outside_the_checkout(tmp_path, model):
    need((uv := Path(sys.executable).with_name("uv")).exists(), "uv, which `make test` installs")
    build = [uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT]
    await asyncio.to_thread(subprocess.run, build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    ours = [path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file()]
    assert {str(path.relative_to(ROOT)) for path in ours if "__pycache__" not in path.parts} - packed == set()
    model.script(call("query", {"sql": "SELECT count(*) FROM orders"}), say("360.", when="360"))
    done = await threadcrew(tmp_path, "ask", "analyst: how many?", env={"PYTHONPATH": str(tmp_path / "site")})
    assert (done.code, "360." in done.out) == (0, True), done.err
