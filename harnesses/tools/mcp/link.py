"""One connection to a server. It lives in a task of its own, so that its failures cancel nobody else."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Tool

from harnesses.errors import ToolError
from harnesses.tools.mcp.options import Options

MAX_PAGES = 50
MAX_EVENT = 32 * 1024 * 1024
LAST_WORDS = 4000


def cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


class Link:
    client: Client
    """Once `opened` has returned."""

    def __init__(self, options: Options, base: Path) -> None:
        self.said = b""
        """The end of what a stdio server wrote to standard error."""
        self._options, self._base = options, base
        self._ready, self._leave = asyncio.Event(), asyncio.Event()
        self._failure = "it closed the connection"
        self._task = asyncio.create_task(self._live())

    async def opened(self) -> None:
        await self._ready.wait()
        if self._task.done():
            raise ConnectionError(self._failure)

    async def list_tools(self) -> list[Tool]:
        tools, cursor = [], None
        for _ in range(MAX_PAGES):
            page = await self.client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    async def close(self) -> None:
        if not self._ready.is_set():
            self._task.cancel()
        self._leave.set()
        await asyncio.wait([self._task])

    async def _live(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                self.client = await stack.enter_async_context(await self._client(stack))
                self._ready.set()
                await self._leave.wait()
        except Exception as error:  # noqa: BLE001 (`opened` reports it, and a later call finds the link dead)
            self._failure = cause_of(error)
        finally:
            self._ready.set()

    async def _client(self, stack: AsyncExitStack) -> Client:
        options = self._options
        if options.url:
            # No read timeout: each call has its own, and the server's event stream may be quiet for ever.
            http = httpx2.AsyncClient(
                headers=options.headers, timeout=httpx2.Timeout(options.seconds, read=None)
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(options.url, http_client=http, max_sse_event_size=MAX_EVENT)
        else:
            transport = stdio_client(self._program(), await stack.enter_async_context(self._listening()))
        return Client(transport, cache=None, validate_tool_results=False)

    def _program(self) -> StdioServerParameters:
        (name, *arguments), env = self._options.command, self._options.env
        path = self._base / os.path.expanduser(name) if "/" in name else name
        if not (program := shutil.which(path, path=env.get("PATH"))):
            raise ToolError(f"the program {Path(name).name} was not found")
        # The SDK adds some of our own variables to any that it is given.
        unset = [word for name in DEFAULT_INHERITED_ENV_VARS if name not in env for word in ("-u", name)]
        return StdioServerParameters(
            command="/usr/bin/env", args=[*unset, str(program), *arguments], env=env, cwd=self._base
        )

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[TextIO]:
        source, sink = os.pipe()

        def hear() -> None:
            self.said = (self.said + os.read(source, 65536))[-LAST_WORDS:]

        (loop := asyncio.get_running_loop()).add_reader(source, hear)
        with os.fdopen(source), os.fdopen(sink, "w") as errors:
            try:
                yield errors
            finally:
                loop.remove_reader(source)
