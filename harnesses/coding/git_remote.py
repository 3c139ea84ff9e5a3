"""Git's HTTP protocol, passed on to one host. We add the token, so no push can go round its approval."""

import asyncio
import re
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

from harnesses.coding.gateway import CALLS_AT_ONCE, ORIGIN
from harnesses.coding.ledger import Ledger
from harnesses.errors import ToolError
from harnesses.events import Json, Output
from harnesses.tools.base import Context, Tool

SCHEME = "https"
QUIET_SECONDS = 300
PUSH = "git_push"
_REPOSITORY = r"/git/{repository:(?:(?!\.+/)[\w.~-]+/)+}"
_PASSED_ON = ("Content-Type", "Git-Protocol")
_UPDATE = re.compile(rb"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) (refs/[^\0- ]+)(?:\0(?!.*push-options).*)?\n?")
_PUSHED = "application/x-git-receive-pack-result"


def settings(host: str, key: str) -> dict[str, str]:
    """What makes the sandbox's git come here for that host."""
    return {
        f"url.{ORIGIN}/git/.insteadOf": f"https://{host}/",
        f"http.{ORIGIN}/git/.extraHeader": f"Authorization: Bearer {key}",
    }


def updates_in(push: bytes) -> list[Json]:
    """The refs that a push would change. Raises ValueError if it asks for anything else."""
    updates, at = [], 0
    while size := int(push[at : at + 4], 16):
        if size <= 4:
            raise ValueError("not a packet")
        line, at = push[at + 4 : at + size], at + size
        if update := _UPDATE.fullmatch(line):
            old, new = (id.decode() if id.strip(b"0") else None for id in update.group(1, 2))
            updates.append({"ref": update[3].decode(), "from": old, "to": new})
        elif not line.startswith(b"shallow "):
            raise ValueError("not an update")
    return updates


class GitRemote:
    def __init__(self, host: str, token: str, ledger: Ledger) -> None:
        self._host, self._ledger = host, ledger
        self._calls = asyncio.Semaphore(CALLS_AT_ONCE)
        self._login = f"Basic {b64encode(f'x-access-token:{token}'.encode()).decode()}"

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(_REPOSITORY + "{service:info/refs}", self._read),
            web.post(_REPOSITORY + "{service:git-upload-pack}", self._read),
            web.post(_REPOSITORY + "{service:git-receive-pack}", self._push),
        ]

    @asynccontextmanager
    async def _send(self, request: web.Request) -> AsyncIterator[aiohttp.ClientResponse]:
        """Raises ToolError. A redirect is not followed, since it could lead to any host."""
        url = "{}://{}/{repository}{service}".format(SCHEME, self._host, **request.match_info)
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        query = {"service": request.query.get("service", "")} if request.method == "GET" else {}
        timeout = aiohttp.ClientTimeout(sock_connect=20, sock_read=QUIET_SECONDS)
        try:
            async with aiohttp.request(
                request.method,
                url,
                params=query,
                data=await request.read() or None,
                headers=headers | {"Authorization": self._login},
                allow_redirects=False,
                timeout=timeout,
            ) as reply:
                if reply.status != 200:
                    raise ToolError(f"{self._host} answered with status {reply.status}.")
                yield reply
        except (aiohttp.ClientError, OSError) as error:
            raise ToolError(f"The connection to {self._host} failed ({type(error).__name__}).") from error

    async def _read(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse()
        try:
            async with self._calls, self._send(request) as reply:
                response.content_type = reply.content_type
                await response.prepare(request)
                async for data in reply.content.iter_any():
                    await response.write(data)
        except ToolError as error:
            if not response.prepared:  # else git finds its pack cut short
                return web.Response(status=502, text=str(error))
        return response

    async def _push(self, request: web.Request) -> web.Response:
        async with self._calls:
            return await self._push_if_approved(request)

    async def _push_if_approved(self, request: web.Request) -> web.Response:
        try:
            updates = updates_in(await request.read())
        except ValueError:
            return _refusal("Only a plain push is supported, with no signature or push options.")
        response = web.Response(content_type=_PUSHED)
        if not updates:  # git's trial before a large push
            return response

        async def push(arguments: Json, context: Context) -> Output:
            async with self._send(request) as reply:
                response.body = await reply.read()
            return Output(f"Sent to {self._host}, whose answer went to git.")

        tools = {PUSH: Tool(PUSH, "", {}, dict, push, acts=True)}
        repository = f"{self._host}/{request.match_info['repository'].rstrip('/')}"
        end = await self._ledger.call(tools, PUSH, {"repository": repository, "updates": updates})
        return response if end.status == "done" or not end.output else _refusal(end.output.text)


def _refusal(reason: str) -> web.Response:
    """On the protocol's band for errors, since git would not print the text of an HTTP error."""
    packet = b"\3" + reason[:1000].encode() + b"\n"
    return web.Response(body=b"%04x%b0000" % (len(packet) + 4, packet), content_type=_PUSHED)
