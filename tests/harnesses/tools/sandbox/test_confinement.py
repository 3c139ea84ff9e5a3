"""What code cannot reach, and cannot use up. Each hog ends by itself, should its limit ever fail."""

import asyncio
import os
import socket
import sys

import pytest

from harnesses.errors import HarnessError, ToolError
from harnesses.ids import new_id
from tests.support import ROOT, until
from tests.support.sandbox import Thread, catalog_in, processes_with


async def test_code_sees_no_host_file_and_none_of_our_environment(thread, tmp_path, monkeypatch):
    (canary := tmp_path / "canary.txt").write_text("canary-in-a-file")
    canary.chmod(0o644)
    monkeypatch.setenv("CANARY", "canary-in-the-environment")
    with pytest.raises(ToolError, match="FileNotFoundError"):
        await thread.python(f"open({str(canary)!r}).read()")
    with pytest.raises(ToolError, match="No such file"):
        await thread.call("read_file", path=str(canary))
    seen = await thread.shell("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true")
    assert "HOME=/home/sandbox" in seen
    assert "canary" not in seen and "test-key" not in seen


async def test_tracebacks_and_paths_name_no_host_folder(thread):
    with pytest.raises(ToolError) as failed:
        await thread.python(
            "import sys, json, yaml\nprint(sys.path, sys.executable, yaml.__file__)\njson.loads('{')"
        )
    assert 'File "<code>", line 3' in str(failed.value) and "/opt/python/lib" in str(failed.value)
    assert not [path for path in (str(ROOT), sys.prefix, sys.base_prefix) if path in str(failed.value)]


async def test_settings_kept_under_a_shown_folder_stay_hidden(tmp_path, monkeypatch):
    (base := tmp_path / "packages" / "app").mkdir(parents=True)
    (base / "threadcrew.yaml").write_text("canary")
    monkeypatch.setattr("harnesses.tools.sandbox.bubblewrap.packages", lambda: [str(base.parent)])
    async with catalog_in(base) as catalog:
        assert (
            await Thread(catalog, "shell").shell("find /opt/packages") == "/opt/packages\n/opt/packages/app"
        )


async def test_code_cannot_reach_our_listeners(thread, tmp_path):
    abstract = f"\0{new_id()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(abstract, family=socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        said = await thread.python(
            "import socket\n"
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})\n"
            f"print(socket.socket().connect_ex({tcp.getsockname()}) > 0)\n"
            f"print(socket.socket(socket.AF_UNIX).connect_ex({abstract!r}) > 0)\n"
            "print([name for _, name in socket.if_nameindex() if name.startswith(('lo', 'e'))])"
        )
        assert said == "True\nTrue\n['lo']"
        for listener, hear in ((tcp, tcp.accept), (unix, unix.accept), (udp, lambda: udp.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                hear()


async def test_two_threads_at_once_never_see_each_others_files(thread, catalog):
    threads = {"ann": thread, "bob": Thread(catalog, "shell")}
    for name, each in threads.items():
        await each.upload(f"{name}.csv", b"1")
    script = (
        "all=(/workspace /output /tmp ~ /dev/shm); touch ${all[@]/%%//%s}; sleep 0.2; find ${all[@]} /uploads"
    )
    ann, bob = await asyncio.gather(*(each.shell(script % name) for name, each in threads.items()))
    assert "/workspace/ann" in ann and "/uploads/ann.csv" in ann and "bob" not in ann
    assert "/workspace/bob" in bob and "ann" not in bob


async def test_only_the_sized_folders_can_be_written(thread):
    folders = "/ /dev /etc /opt /opt/packages /usr/lib /uploads /skills /results /tmp"
    script = f"for d in {folders}; do test -w $d && echo $d; done"
    assert await thread.shell(script) == "/tmp"


async def test_memory_that_no_limit_would_count_is_refused(thread):
    with pytest.raises(ToolError, match="Function not implemented"):
        await thread.python("import os; os.memfd_create('x')")


MEMORY_HOGS = (
    "for n in 1 2 3 4; do python -c 'import time; x = b\"x\" * (70 << 20); time.sleep(30)' & done; wait"
)


@pytest.mark.parametrize(
    ("resource", "hog", "error"),
    [
        ("tight", "while [ $SECONDS -lt 30 ]; do :; done", "it ran for over 2 s"),
        ("small", MEMORY_HOGS, "it used over 128 MB of memory"),
        ("small", "head -c 150M /dev/zero > big", "it filled the disk space of /workspace"),
        ("small", "head -c 150M /dev/zero > /tmp/big", "it filled the disk space of /tmp"),
        ("small", "seq 101000 | xargs touch", "or made 100,000 files there"),
        ("small", "yes | head -c 200M", "it printed over 10 MB"),
        ("small", "truncate -s 150M holes", "/workspace holds over 100 MB"),
    ],
)
async def test_a_hog_ends_with_a_clear_error_and_costs_nobody_else(catalog, resource, hog, error):
    greedy, other = Thread(catalog, resource), Thread(catalog, "shell")
    await greedy.shell("echo kept > before")
    hogging = asyncio.create_task(greedy.shell(hog))
    assert await other.shell("echo answered") == "answered"
    with pytest.raises(ToolError, match=error) as stopped:
        await hogging
    assert len(str(stopped.value)) < 4200
    assert await greedy.shell("ls; cat before") == "before\nkept"


async def test_one_large_allocation_names_the_limit(thread):
    with pytest.raises(ToolError, match=r"MemoryError\nThe limit is 1024 MB"):
        await thread.python("x = bytearray(1100 << 20)")


async def test_processes_are_limited_also_when_we_run_as_root(thread):
    code = "import subprocess\nfor n in range(100): subprocess.Popen(['sleep', '20'])"
    with pytest.raises(ToolError, match="The limit is 64 processes"):
        await thread.python(code)


async def test_a_call_leaves_no_process_behind(thread):
    marker = new_id()
    await thread.shell(f"setsid bash -c 'sleep 30; : {marker}' & sleep 0.1")
    assert not processes_with(marker)


async def test_stop_ends_the_whole_process_tree(thread):
    marker = new_id()
    call = asyncio.create_task(thread.shell(f"touch half; setsid bash -c 'sleep 30; : {marker}' & sleep 30"))
    await until(lambda: processes_with(marker))
    call.cancel()
    await asyncio.wait([call])
    await until(lambda: not processes_with(marker), 10)
    assert await thread.shell("ls; echo fine") == "fine"


@pytest.mark.parametrize(
    ("stand_in", "reason"),
    [
        (None, "apt install bubblewrap"),
        ("echo 'no permission' >&2; exit 1", "no permission.*user namespaces"),
    ],
)
async def test_with_no_working_sandbox_the_tools_are_off(thread, tmp_path, monkeypatch, stand_in, reason):
    if stand_in:
        (fake := tmp_path / "bwrap").write_text(f"#!/bin/sh\n{stand_in}\n")
        os.chmod(fake, 0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert await thread.tools() == {}
    assert "`threadcrew doctor` says why" in (await thread.brief()).notes[0]
    with pytest.raises(HarnessError, match=reason):
        await thread.catalog["python"].check()
