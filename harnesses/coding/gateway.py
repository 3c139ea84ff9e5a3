"""Chat completions for one agent's turn: one minted key, one model, and every call paid for as ours are."""

import asyncio
import hmac
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Literal

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from harnesses.coding.ledger import Ledger
from harnesses.errors import HarnessError, first_problem
from harnesses.events import Json, Reply
from harnesses.ids import new_id
from harnesses.models import Request
from harnesses.tools.masking import Mask

PORT = 18080
ORIGIN = f"http://127.0.0.1:{PORT}"
"""Inside the sandbox."""
MAX_BODY = 16 * 1024 * 1024
CALLS_AT_ONCE = 4
CONNECTIONS = 64


class _Text(BaseModel):
    type: Literal["text"]
    text: str


class _Inline(BaseModel):
    url: str = Field(pattern="^data:")


class _Image(BaseModel):
    type: Literal["image_url"]
    image_url: _Inline


class _Called(BaseModel):
    name: str
    arguments: str


class _Call(BaseModel):
    id: str
    type: Literal["function"]
    function: _Called


class _Said(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Text | _Image] | None = None
    tool_calls: list[_Call] | None = None


class _Result(BaseModel):
    role: Literal["tool"]
    content: str | list[_Text | _Image]
    tool_call_id: str


class _Tool(BaseModel):
    type: Literal["function"]
    function: Json


class Body(BaseModel):
    """All that is passed on. A provider's own tools, or an image by URL, would be a way round the allowlist."""

    model: str
    messages: list[Annotated[_Said | _Result, Field(discriminator="role")]] = Field(min_length=1)
    tools: list[_Tool] | None = None
    tool_choice: str | Json | None = None
    response_format: Json | None = None
    stream: bool = False


def mint_key() -> str:
    return f"tc-{secrets.token_urlsafe(24)}"


def _refusal(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "type": code, "code": code}}, status=status)


class Gateway:
    def __init__(self, ledger: Ledger, model: str, mask: Mask, hold: Callable[[], Awaitable[bool]]) -> None:
        """`hold` is asked before each call, and gives True if the agent was interrupted and needs no reply."""
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        """Set when the turn cannot go on, as when a budget is spent."""
        self.overflow: HarnessError | None = None
        """Why the latest call was too long. The agent may yet shorten its history."""
        self._ledger, self._model, self._mask, self._hold = ledger, model, mask, hold
        self._calls = asyncio.Semaphore(CALLS_AT_ONCE)

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/chat/completions", self._complete), web.get("/v1/models", self._models)]

    async def _models(self, _: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [{"id": self._model, "object": "model"}]})

    async def _complete(self, incoming: web.Request) -> web.Response:
        async with self._calls:
            try:
                body = Body.model_validate_json(self._mask.data(await incoming.read()))
            except ValidationError as error:
                return _refusal(400, "invalid_request_error", first_problem(error))
            if body.model != self._model:
                return _refusal(403, "model_not_allowed", f"This key is good only for {self._model}.")
            try:
                if self.failure.done() or await self._hold():
                    return _refusal(400, "interrupted", "The turn was interrupted.")
                reply, self.overflow = await self._ledger.ask(_request(body)), None
            except Exception as error:  # noqa: BLE001 (the turn raises it)
                if isinstance(error, HarnessError) and error.code == "context_overflow":
                    self.overflow = error
                    return _refusal(400, "context_length_exceeded", "This exceeds the context window.")
                if not self.failure.done():
                    self.failure.set_result(error)
                return _refusal(400, "turn_ended", "The turn has ended.")
        return _response(reply, self._model, stream=body.stream)


def _request(body: Body) -> Request:
    options = body.model_dump(include={"tool_choice", "response_format"}, exclude_none=True)
    messages = [{"content": None} | message.model_dump(exclude_none=True) for message in body.messages]
    # Streamed from the provider, so that a long reply counts as progress and does not time out.
    return Request(
        messages, [tool.model_dump() for tool in body.tools or ()], options, on_text=lambda _: None
    )


def _response(reply: Reply, model: str, *, stream: bool) -> web.Response:
    used, message = reply.usage, dict(reply.message)
    usage = {"prompt_tokens": used.input, "completion_tokens": used.output, "total_tokens": used.tokens}
    head: Json = {"id": new_id(), "created": int(reply.at), "model": model}
    tail = {"usage": usage | {"prompt_tokens_details": {"cached_tokens": used.cached}}}
    ending: Json = {"index": 0, "finish_reason": reply.finish}
    if not stream:
        whole = {"object": "chat.completion", "choices": [ending | {"message": message}]}
        return web.json_response(head | whole | tail)
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [ending | {"delta": {}}], **tail},
    ]
    lines = [orjson.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    events = b"".join(b"data: %b\n\n" % line for line in (*lines, b"[DONE]"))
    return web.Response(body=events, content_type="text/event-stream")


@asynccontextmanager
async def serving(path: Path, key: str, routes: list[web.RouteDef]) -> AsyncIterator[None]:
    """Serve at the socket `path`. Nothing else knows the key, so it dies with this block.

    A call goes on if the agent hangs up, since the provider bills it all the same.
    """

    @web.middleware
    async def check_key(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {key}".encode()):
            return _refusal(401, "invalid_api_key", "Only this turn's own key is good here.")
        return await handler(request)

    (app := web.Application(middlewares=[check_key], client_max_size=MAX_BODY)).add_routes(routes)
    await (runner := web.AppRunner(app, access_log=None, shutdown_timeout=0.05)).setup()
    handlers = runner.server
    assert handlers

    def connect() -> asyncio.Protocol:
        return handlers() if len(handlers.connections) < CONNECTIONS else _TurnAway()

    server = await asyncio.get_running_loop().create_unix_server(connect, path)
    try:
        await asyncio.to_thread(path.chmod, 0o666)
        yield
    finally:
        server.close()
        await runner.cleanup()


class _TurnAway(asyncio.Protocol):
    """Each connection costs us a file descriptor, and an agent must not be able to use them up."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()
