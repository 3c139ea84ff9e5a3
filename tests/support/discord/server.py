"""The HTTP side of the loopback Discord: tokens, rate limits, the description's rules, and planned faults."""

import json
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from tests.support.discord import rules
from tests.support.discord.api import ROUTES, Api, Call, invalid
from tests.support.discord.gateway import TOKEN, Gateway
from tests.support.discord.world import Refusal, World


@dataclass
class Fault:
    matches: object
    status: int
    code: int = 0
    after_effect: bool = False
    seconds: float = 0.2
    """For a 429, how long to wait."""
    everywhere: bool = False
    body: dict | None = None


def _reply(status, body=None, headers=None):
    if body is None:
        return web.Response(status=204, headers=headers)
    # The SDK reads JSON only if the type has no charset.
    return web.Response(
        status=status, body=json.dumps(body).encode(), headers=headers, content_type="application/json"
    )


class Server:
    def __init__(self, *, rate_limits=True, window=5.0, message_content=True):
        """`window` is the seconds in which a bucket refills. `message_content` is the portal's switch."""
        self.world = World()
        self.gateway = Gateway(self.world, message_content)
        self.api = Api(self.world, self.gateway)
        self._limits = rules.Limits(window) if rate_limits else None
        self.calls, self.faults, self.cdn = [], [], {}
        self.violations = []
        """Bodies that Discord would refuse as malformed. The test fails if there are any."""
        self.rate_limited = 0
        """The 429s that the bot has earned, as against those that a test has planned."""

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 1024 * 1024)
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_get("/cdn/{id}", self._download)
        for method, path in ROUTES:
            app.router.add_route(method, f"/api/v10{path}", partial(self._serve, method, path))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.gateway.url = f"ws{self.url[4:]}/gateway"
        return self

    async def __aexit__(self, kind, error, trace):
        await self.gateway.drop(resumable=False)
        await self._runner.cleanup()
        assert not self.violations, self.violations

    async def _download(self, request):
        assert "Authorization" not in request.headers
        data = self.cdn.get(request.match_info["id"])
        return web.Response(status=404) if data is None else web.Response(body=data)

    async def _serve(self, method, path, request):
        try:
            call = Call(method, path, dict(request.match_info), dict(request.query), *await _read(request))
        except ConnectionError:
            return web.Response(status=400)
        self.calls.append(call)
        response = await self._answer(call, request.headers.get("Authorization"))
        call.status = response.status
        return response

    async def _answer(self, call, authorization):
        headers = {}
        if "_token}" not in call.path:
            if authorization != f"Bot {TOKEN}":
                return _reply(401, {"code": 0, "message": "401: Unauthorized"})
            major = call.ids.get("channel_id") or call.ids.get("guild_id")
            headers, refusal = (
                self._limits.take(f"{call.method} {call.path}", major) if self._limits else ({}, None)
            )
            if refusal:
                self.rate_limited += 1
                return _reply(429, refusal, headers)
        if fault := next((fault for fault in self.faults if fault.matches(call)), None):
            self.faults.remove(fault)
        if not fault or fault.after_effect:
            status, body = await self._carry_out(call)
        if fault and fault.status == 429:
            more, body = rules.too_fast(fault.seconds, everywhere=fault.everywhere)
            return _reply(429, body, headers | more)
        if fault:
            status, body = fault.status, fault.body or {"code": fault.code, "message": "A planned fault"}
        return _reply(status, body, headers)

    async def _carry_out(self, call):
        try:
            if call.body is not None and (problem := rules.spec_problem(call.method, call.path, call.body)):
                raise invalid(problem)
            return 200, await ROUTES[call.method, call.path](self.api, call)
        except Refusal as refusal:
            if refusal.code == 50035:
                self.violations.append(f"{call.method} {call.path}: {refusal.message}")
            return refusal.status, {"code": refusal.code, "message": refusal.message}


async def _read(request):
    """The JSON body, and the files by name."""
    if request.content_type != "multipart/form-data":
        return json.loads(await request.read() or "null"), {}
    body, files = None, {}
    async for part in await request.multipart():
        data = bytes(await part.read())
        if part.name == "payload_json":
            body = json.loads(data)
        else:
            files[part.filename] = data
    return body, files
