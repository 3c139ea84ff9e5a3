"""A strict scripted provider: `/chat/completions` on loopback, streamed or whole, and `/embeddings`."""

import asyncio
import itertools
import json
import re
import zlib
from dataclasses import dataclass, field

from aiohttp import web

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 40}}
HANG_UP = object()


@dataclass
class Step:
    text: str = ""
    calls: list = field(default_factory=list)
    when: object = None
    """Text that the request must hold, or a function of its body. Steps are tried in order."""
    status: int = 200
    delay: float = 0
    gap: float = 0
    """Seconds between streamed words."""
    gate: asyncio.Event | None = None
    """The reply is held back until this is set."""
    times: float = 1
    """How often it is used; `math.inf` for any number of times."""
    finish: str | None = None
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})
    """Sent with a failure."""
    pieces: list | None = None
    """The reply itself: bytes to write, seconds to wait, or HANG_UP."""

    def matches(self, body):
        if callable(self.when):
            return self.when(body)
        return self.when is None or self.when in text_of(body)


def say(text, **options):
    """`text` may be a function of the request's body."""
    return Step(text, **options)


def call(name, arguments=None, /, *, text="", **options):
    return Step(text, [(name, arguments or {})], **options)


def calls(*pairs, **options):
    return Step("", list(pairs), **options)


def fail(status, message="scripted failure", **options):
    return Step(message, status=status, **options)


def raw(*pieces, **options):
    """A reply given piece by piece. A dict is one event of a stream."""
    return Step(pieces=[_event(piece) if isinstance(piece, dict) else piece for piece in pieces], **options)


def bag_of_words(text, size=64):
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % size] += 1
    return vector


def text_of(body):
    return "\n".join(str(message.get("content") or "") for message in body["messages"])


def tool_names(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


def check_messages(messages):
    """Refuse what OpenAI refuses: a tool result without its call, or a call without its result."""
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message answers no call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or ()}
    return "a tool call has no result" if waiting else None


class ScriptedModel:
    def __init__(self):
        self.steps = []
        self.requests = []
        self.headers = []
        self.embedded = []
        self.embed = bag_of_words
        self.problems = []
        self.key = "test-key"
        self._ids = itertools.count()

    def script(self, *steps):
        self.steps += steps

    def verify(self):
        assert not self.problems
        assert not [step for step in self.steps if 0 < step.times < float("inf")], "unused steps"

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/embeddings", self._embeddings)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _body(self, request):
        self.headers.append(request.headers)
        if (given := request.headers.get("Authorization")) != f"Bearer {self.key}":
            error = {"error": {"message": f"Incorrect API key provided: {given}"}}
            raise web.HTTPUnauthorized(text=json.dumps(error), content_type="application/json")
        assert request.content_type == "application/json"
        return await request.json()

    async def _embeddings(self, request):
        self.embedded.append(body := await self._body(request))
        if not all(body["input"]):
            return web.json_response({"error": {"message": "input cannot be an empty string"}}, status=400)
        data = [{"index": index, "embedding": self.embed(text)} for index, text in enumerate(body["input"])]
        return web.json_response({"data": data[::-1], "usage": {"prompt_tokens": 10 * len(data)}})

    async def _complete(self, request):
        self.requests.append(body := await self._body(request))
        step = next((step for step in self.steps if step.times and step.matches(body)), None)
        if problem := check_messages(body["messages"]) or (
            step is None and f"no step for: {text_of(body)[-300:]}"
        ):
            self.problems.append(problem)
            return web.json_response({"error": {"message": problem}}, status=400)
        step.times -= 1
        await asyncio.sleep(step.delay)
        if step.gate:
            await step.gate.wait()
        if step.pieces is not None:
            return await _write_pieces(request, step)
        text = step.text(body) if callable(step.text) else step.text
        if step.status != 200:
            return web.json_response({"error": {"message": text}}, status=step.status, headers=step.headers)
        made = [self._call(*pair) for pair in step.calls]
        finish = step.finish or ("tool_calls" if made else "stop")
        if not body.get("stream"):
            message = {"role": "assistant", "content": text or None} | ({"tool_calls": made} if made else {})
            return web.json_response(
                {"choices": [{"message": message, "finish_reason": finish}], "usage": USAGE}
            )
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        deltas = [{"content": word} for word in re.findall(r"\s*\S+|\s+", text)]
        deltas += [{"tool_calls": [{"index": index, **one}]} for index, one in enumerate(made)]
        for delta in deltas:
            await response.write(_event({"choices": [{"delta": delta}]}))
            await asyncio.sleep(step.gap)
        await response.write(_event({"choices": [{"delta": {}, "finish_reason": finish}]}))
        await response.write(_event({"choices": [], "usage": USAGE}) + b"data: [DONE]\n\n")
        return response

    def _call(self, name, arguments):
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return {
            "id": f"call_{next(self._ids)}",
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }


async def _write_pieces(request, step):
    response = web.StreamResponse(status=step.status, headers=step.headers)
    await response.prepare(request)
    for piece in step.pieces:
        if piece is HANG_UP:
            request.transport.close()
        elif isinstance(piece, bytes):
            await response.write(piece)
        else:
            await asyncio.sleep(piece)
    return response


def _event(data):
    return f"data: {json.dumps(data)}\n\n".encode()
