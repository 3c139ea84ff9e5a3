"""The MCP client against the protocol's reference servers."""

import asyncio
import json
import os
import re
import signal
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from harnesses.errors import ConfigError, ToolError
from harnesses.ids import new_id
from harnesses.tools.mcp.options import Options
from harnesses.tools.mcp.server import check_arguments, offered_name
from tests.support import free_port, program, until
from tests.support.sandbox import Thread, catalog_in, filesystem_server, npm_program, processes_with

SLOW = "trigger-long-running-operation"
TOOLS = ["echo", "get-env", "get-sum", "get-tiny-image", "get-resource-reference", SLOW]


def everything(*arguments):
    return [program("node"), npm_program("mcp-servers", "mcp-server-everything"), *arguments]


@asynccontextmanager
async def http_server(port):
    node, *rest = everything("streamableHttp")
    pipes = {"stdout": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.PIPE}
    preload = Path(__file__).with_name("loopback.cjs")
    process = await asyncio.create_subprocess_exec(
        node, "-r", preload, *rest, env={"PORT": str(port)}, **pipes
    )
    try:
        await process.stderr.readuntil(b"listening")
        yield process
    finally:
        process.kill()
        await process.wait()


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr("harnesses.tools.mcp.server.REST", 0)


async def use_every_kind_of_result(thread):
    assert sorted(await thread.tools()) == sorted(f"demo__{name}" for name in TOOLS)
    said = await asyncio.gather(*(thread.call("demo__echo", message=f"é {n}") for n in range(5)))
    assert [output.text for output in said] == [f"Echo: é {n}" for n in range(5)]
    with pytest.raises(ToolError, match=r"Wrong arguments. b: 'two' is not of type 'number'"):
        await thread.call("demo__get-sum", a=1, b="two")
    [image] = (await thread.call("demo__get-tiny-image")).files
    assert (image.type, image.name) == ("image/png", "get-tiny-image-1.png")
    assert (await thread.conversation.read_file(image.id)).startswith(b"\x89PNG")
    [blob] = (await thread.call("demo__get-resource-reference", resourceType="Blob")).files
    assert b"Resource 1" in await thread.conversation.read_file(blob.id)


async def test_a_stdio_server_gets_only_the_listed_environment_and_may_die(tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "canary")
    env, marker = {"TRACKER_TOKEN": "s3cret-value", "REGION": "eu-north", "PORT": 7}, new_id()
    options = {"command": everything("stdio", marker), "env": env, "tools": TOOLS, "read_only": ["echo"]}
    async with catalog_in(tmp_path, demo={"mcp": options}) as catalog:
        await use_every_kind_of_result(thread := Thread(catalog, "demo"))
        seen = json.loads((await thread.call("demo__get-env")).text)
        assert seen == {"TRACKER_TOKEN": "*" * 12, "REGION": "eu-north", "PORT": "7"}
        # The server marks get-sum as read-only itself, which is not enough.
        assert [name for name, tool in (await thread.tools()).items() if not tool.acts] == ["demo__echo"]
        assert re.fullmatch(r"6 of \d+ tools offered; 5 need approval", await catalog["demo"].check())

        slow = asyncio.create_task(thread.call(f"demo__{SLOW}", duration=30))
        await thread.call("demo__echo", message="so the slow call is on its way")
        await asyncio.sleep(0.2)
        [server] = processes_with(marker)
        os.kill(server, signal.SIGKILL)
        with pytest.raises(ToolError, match=r"broke off the connection. The call may have taken effect"):
            await slow
        assert (await thread.call("demo__echo", message="back")).text == "Echo: back"
    assert not processes_with(marker)


async def test_an_http_server_may_start_late_be_slow_go_down_and_come_back(tmp_path):
    port = free_port()
    options = {"url": f"http://127.0.0.1:{port}/mcp", "tools": TOOLS}
    async with catalog_in(
        tmp_path, demo={"mcp": options}, hasty={"mcp": options | {"seconds": 1}}
    ) as catalog:
        thread = Thread(catalog, "demo")
        assert await thread.tools() == {}
        assert (await thread.brief()).notes == [
            "The MCP server demo cannot be reached, so its tools are off for now."
        ]
        async with http_server(port):
            await use_every_kind_of_result(thread)
            with pytest.raises(ToolError, match="gave no answer in 1 s"):
                await Thread(catalog, "hasty").call(f"hasty__{SLOW}", duration=30)
        async with http_server(port):  # it has forgotten our session
            assert (await thread.call("demo__echo", message="again")).text == "Echo: again"
            slow = asyncio.create_task(thread.call(f"demo__{SLOW}", duration=30))
            await asyncio.sleep(0.3)
        with pytest.raises(ToolError, match="The MCP server demo"):
            await slow
        with pytest.raises(ToolError, match="cannot be reached just now"):
            await thread.call("demo__echo", message="down")


@pytest.mark.parametrize(
    ("shared", "heard", "kept"),
    [(False, ["a", "b", "aA", "c", "B"], 2), (True, ["a", "ab", "abA", "abAc", "abAcB"], 1)],
)
async def test_each_thread_has_its_own_session_and_few_are_kept(tmp_path, monkeypatch, shared, heard, kept):
    monkeypatch.setattr("harnesses.tools.mcp.sessions.KEPT", 2)
    command = [sys.executable, "-S", str(Path(__file__).with_name("noting_server.py")), marker := new_id()]
    async with catalog_in(tmp_path, pad={"mcp": {"command": command, "shared": shared}}) as catalog:
        threads = {name: Thread(catalog, "pad") for name in "abc"}
        assert [(await threads[text.lower()].call("pad__note", text=text)).text for text in "abAcB"] == heard
        await until(lambda: len(processes_with(marker)) == kept)
        monkeypatch.setattr("harnesses.tools.mcp.sessions.IDLE_SECONDS", 0)
        for name in "bc":
            with pytest.raises(ToolError, match=r"breaks the protocol\. The call may have taken effect"):
                await threads[name].call("pad__note", text="")
        await until(lambda: not processes_with(marker))


async def test_a_servers_own_error_is_a_tool_error_and_a_misspelt_tool_is_found(tmp_path):
    disk = filesystem_server(tmp_path / "disk", read_only=["read_txt_file"])
    async with catalog_in(tmp_path, disk=disk) as catalog:
        with pytest.raises(ToolError, match="ENOENT"):
            await Thread(catalog, "disk").call("disk__read_text_file", path=str(tmp_path / "disk" / "none"))
        with pytest.raises(ConfigError, match=r"has no tool read_txt_file. It has: .*read_text_file"):
            await catalog["disk"].check()


async def test_headers_go_to_the_server_and_into_no_message(tmp_path, caplog):
    heard = []

    async def refuse(request):
        heard.append(request.headers["Authorization"])
        error = {"code": -32000, "message": f"bad token {heard[-1]}"}
        return web.json_response({"jsonrpc": "2.0", "id": None, "error": error}, status=401)

    (app := web.Application()).router.add_post("/mcp", refuse)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    options = {
        "url": f"http://127.0.0.1:{runner.addresses[0][1]}/mcp",
        "headers": {"Authorization": "Bearer hunter22"},
    }
    async with catalog_in(tmp_path, demo={"mcp": options}) as catalog:
        with pytest.raises(ConfigError, match=r"bad token \*+") as refused:
            await catalog["demo"].check()
    await runner.cleanup()
    assert set(heard) == {"Bearer hunter22"} and "hunter22" not in f"{refused.value} {caplog.text}"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program"], "the program no-such-program was not found"),
        (["sh", "-c", "echo no config >&2; exit 1"], "It said: no config"),
        (["sh", "-c", "cat > /dev/null"], "no answer in 1 s"),
    ],
)
async def test_doctor_says_why_a_server_did_not_start(tmp_path, command, cause):
    marker = new_id()
    async with catalog_in(
        tmp_path, demo={"mcp": {"command": [*command, marker], "connect_seconds": 1}}
    ) as catalog:
        with pytest.raises(ConfigError, match=cause):
            await catalog["demo"].check()
    await until(lambda: not processes_with(marker), 10)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "give either `command` or `url`"),
        ({"url": "ftp://x"}, "mcp.url"),
        ({"command": ["x"], "headers": {"a": "b"}}, "`headers` with `url`"),
        ({"command": ["x"], "tools": ["a"], "read_only": ["b"]}, "b is in `read_only`"),
    ],
)
async def test_wrong_settings_name_the_cure(tmp_path, options, problem):
    async with catalog_in(tmp_path, demo={"mcp": options}) as catalog:
        with pytest.raises(ConfigError, match=problem):
            catalog["demo"]


def test_a_schema_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        with pytest.raises(ToolError, match="broken schema"):
            check_arguments({"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema"}, {})
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_secrets_are_known_by_name_or_shape_and_other_settings_stay_readable():
    options = Options(
        command=[
            "db-mcp",
            "--api-key",
            "first-one",
            "postgresql://app:pa%24sword@db/app",
            "--token=second-one",
            "public",
        ],
        env={"OWNER": "example-org", "KEY_FILE": "/etc/app/key", "ID": "ghp_0123456789abcdefghij"},
    )
    secrets = "first-one pa$sword second-one ghp_0123456789abcdefghij"
    assert set(options.mask().text(secrets)) == {"*", " "}
    assert options.mask().text(plain := "public example-org /etc/app/key") == plain
    url = "https://mcp.example.org/s/{}/mcp"
    assert Options(url=(given := url.format("k3y" * 8))).mask().text(given) == url.format("*" * 24)


@given(st.text(max_size=80), st.text(max_size=80))
def test_every_tool_gets_a_name_of_its_own_that_providers_accept(one, other):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", offered_name("demo", one))
    assert (offered_name("demo", one) == offered_name("demo", other)) == (one == other)
