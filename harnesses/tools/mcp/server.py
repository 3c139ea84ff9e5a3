"""An MCP server as a resource. Whatever the server does costs a tool error, and no more."""

import asyncio
import hashlib
import importlib
import logging
import re
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import ValidationError

from harnesses.errors import ConfigError, ToolError
from harnesses.events import Json, Output, Source
from harnesses.tools.base import Context, Host, Resource, Tool
from harnesses.tools.mcp.options import Entry, Options
from harnesses.tools.mcp.sessions import NOBODY, Session, Sessions
from harnesses.yaml_files import validate

if TYPE_CHECKING:
    import mcp_types

    from harnesses.tools.mcp.link import Link

log = logging.getLogger(__name__)

REST = 4
"""After a failure to connect, calls fail at once for this many times as long as that failure took."""


class Down(ToolError):
    """The server cannot be reached. `detail` is for the operator, and may hold host paths."""

    def __init__(self, name: str, detail: str) -> None:
        super().__init__(f"The MCP server {name} cannot be reached just now.")
        self.detail = detail


def offered_name(server: str, tool: str) -> str:
    """The same whatever other servers are up, so that an approval can never pass to another's tool."""
    name = f"{server}__{tool}"
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):  # what providers accept
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def check_arguments(schema: Json, arguments: Json) -> Json:
    """The arguments, untouched: what is approved is what is sent."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
        # An empty registry, or a `$ref` would be fetched from wherever it points.
        problem = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(arguments))
    except (Unresolvable, exceptions.SchemaError) as error:
        raise ToolError(
            "The server describes this tool with a broken schema, so it was not called."
        ) from error
    if problem:
        field = ".".join(map(str, problem.absolute_path))
        raise ToolError(f"Wrong arguments. {f'{field}: ' if field else ''}{problem.message[-300:]}")
    return arguments


class McpServer(Resource):
    def __init__(self, name: str, options: Options, base: Path) -> None:
        self._name, self._options, self._base, self._mask = name, options, base, options.mask()
        self._sessions = Sessions()
        self._listed: list[mcp_types.Tool] = []
        self._tools: list[Tool] | None = None
        self._down: tuple[float, str] = (0, "")

    @classmethod
    def from_config(cls, name: str, options: Json, host: Host) -> Self:
        return cls(name, validate(Entry, options, f"resources.{name}").mcp, host.base)

    @classmethod
    async def tools(cls, held: Mapping[str, Self], context: Context) -> Sequence[Tool]:
        """Those last seen, so that only the first run waits for a server."""
        if unseen := [server._list() for server in held.values() if server._tools is None]:
            for outcome in await asyncio.gather(*unseen, return_exceptions=True):
                if isinstance(outcome, BaseException) and not isinstance(outcome, Down):
                    raise outcome
        return [tool for server in held.values() for tool in server._tools or ()]

    @classmethod
    async def brief(cls, held: Mapping[str, Self], task: str, context: Context) -> Output | None:
        notes = [
            f"The MCP server {name} cannot be reached, so its tools are off for now."
            for name, server in held.items()
            if server._tools is None
        ]
        return Output("\n".join(notes), notes=notes) if notes else None

    async def check(self) -> str:
        try:
            await self._list()
        except Down as down:
            raise ConfigError(f"The MCP server {self._name} cannot be reached: {down.detail}") from down
        names, options = [tool.name for tool in self._listed], self._options
        if unknown := [name for name in (*(options.tools or ()), *options.read_only) if name not in names]:
            raise ConfigError(
                f"The MCP server {self._name} has no tool {unknown[0]}. It has: {', '.join(names)}."
            )
        tools = self._tools or []
        return f"{len(tools)} of {len(names)} tools offered; {sum(t.acts for t in tools)} need approval"

    async def close(self) -> None:
        await self._sessions.close()

    async def _list(self) -> None:
        async with self._sessions.use(self._sessions.anyone) as session:
            await self._reach(session)

    async def _reach(self, session: Session) -> "Link":
        """A link that has just answered. A dead one is found here, so that no call need ever be sent twice."""
        if link := session.link:
            try:
                async with asyncio.timeout(self._options.seconds):
                    self._offer(await link.list_tools())
                return link
            except Exception as error:  # noqa: BLE001 (whatever it was, a new connection is the cure)
                log.info("reconnecting to the MCP server %s after %s", self._name, type(error).__name__)
                if session.link is link:
                    self._sessions.disconnect(session)
        async with session.connecting:
            return session.link or await self._connect(session)

    async def _connect(self, session: Session) -> "Link":
        if time.monotonic() < self._down[0]:
            raise Down(self._name, self._down[1])
        await asyncio.to_thread(importlib.import_module, "harnesses.tools.mcp.results")
        await asyncio.to_thread(importlib.import_module, "harnesses.tools.mcp.link")
        from harnesses.tools.mcp.link import Link, cause_of

        link, started, seconds = (
            Link(self._options, self._base),
            time.monotonic(),
            self._options.connect_seconds,
        )
        try:
            async with asyncio.timeout(seconds):
                await link.opened()
                self._offer(await link.list_tools())
        except BaseException as error:
            self._sessions.disconnect(Session(link))
            if not isinstance(error, Exception):
                raise
            cause = f"no answer in {seconds:g} s" if isinstance(error, TimeoutError) else cause_of(error)
            said = self._mask.text(link.said.decode(errors="replace")).strip()[-400:]
            hint = f" It said: {said} (it gets only the variables in `env`, so it may need PATH or HOME)."
            detail, now = f"{self._mask.text(cause)}.{hint if said else ''}", time.monotonic()
            self._down = (now + REST * (now - started), detail)
            log.warning("the MCP server %s cannot be reached: %s", self._name, detail)
            raise Down(self._name, detail) from None
        session.link = link
        return link

    def _offer(self, listed: list["mcp_types.Tool"]) -> None:
        if self._tools is None or listed != self._listed:
            allowed, self._listed = self._options.tools, listed
            self._tools = [self._tool(tool) for tool in listed if allowed is None or tool.name in allowed]

    def _tool(self, tool: "mcp_types.Tool") -> Tool:
        shown: Json = {"properties": {}} | {
            key: value for key, value in tool.input_schema.items() if key != "$schema"
        }
        return Tool(
            offered_name(self._name, tool.name),
            self._mask.text(tool.description or tool.title or tool.name),
            self._mask.json(shown),
            partial(check_arguments, tool.input_schema),
            partial(self._call, tool.name),
            acts=tool.name not in self._options.read_only,
        )

    async def _call(self, tool: str, arguments: Json, context: Context) -> Output:
        owner = NOBODY if self._options.shared else context.conversation.key("thread")
        async with self._sessions.use(owner) as session:
            result = await self._send(await self._reach(session), tool, arguments)
        from harnesses.tools.mcp.results import read_result

        output = await read_result(result, tool, self._mask, context.conversation)
        output.sources = [Source(self._name, tool, kind="data")]
        return output

    async def _send(self, link: "Link", tool: str, arguments: Json) -> "mcp_types.CallToolResult":
        from mcp.shared.exceptions import ConnectionClosedError, MCPError

        try:
            async with asyncio.timeout(self._options.seconds):
                return await link.client.call_tool(tool, arguments)
        except TimeoutError:
            raise self._lost(tool, f"gave no answer in {self._options.seconds:g} s") from None
        except ConnectionClosedError:
            raise self._lost(tool, "broke off the connection") from None
        except MCPError as error:
            raise self._lost(tool, f"gave an error ({self._mask.text(str(error))})") from None
        except ValidationError:
            raise self._lost(tool, "gave a result that breaks the protocol") from None

    def _lost(self, tool: str, what: str) -> ToolError:
        unknown = (
            ""
            if tool in self._options.read_only
            else " The call may have taken effect: check before any retry."
        )
        return ToolError(f"The MCP server {self._name} {what}.{unknown}")
