"""Call one model.

The openai client does authentication, retries and HTTP errors. Its typed chunks and default transport cost
four times all the rest of a turn, so bodies go in and come out as bytes, over aiohttp.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import orjson

from harnesses.errors import ModelError
from harnesses.events import Json, Usage
from harnesses.models.stream import Assembler, Completion

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Once text flows, reading less often lets chunks share one pass through the HTTP stack.
READ_PAUSE = 0.03
CAUGHT_UP_BYTES = 4096


@dataclass(slots=True)
class Request:
    messages: list[Json]
    tools: list[Json] = field(default_factory=list)
    options: Json = field(default_factory=dict)
    """Further fields of the body, such as `tool_choice` or `response_format`."""
    on_text: Callable[[str], None] | None = None
    """Given only when someone watches. Without it the reply is not streamed."""
    on_reset: Callable[[], None] | None = None
    """Called when text already passed to `on_text` is void, because the call starts again."""

    def estimate(self) -> int:
        """A rough count of the prompt's tokens."""
        texts = [m["content"] for m in self.messages if isinstance(m.get("content"), str)]
        return len(orjson.dumps([texts, self.tools])) // 4


class Model:
    def __init__(self, provider: str, name: str, client: Callable[[], "AsyncOpenAI"], window: int) -> None:
        self.provider = provider
        self.name = name
        self.window = window
        """Tokens of prompt and reply together."""
        self._client = client

    async def complete(self, request: Request) -> Completion:
        """Make one call. Raises ModelError, with a message that names what to change."""
        import httpx2
        import openai

        body = {"model": self.name, "messages": request.messages, **request.options}
        if request.tools:
            body["tools"] = request.tools
        if request.on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        reply = Assembler(request.on_text)
        try:
            response = await self._client().post(
                "/chat/completions",
                cast_to=httpx2.Response,
                content=orjson.dumps(body),
                stream=bool(request.on_text),
            )
            if not request.on_text:
                reply.take(response.content)
            else:
                try:
                    async for data in response.aiter_bytes():
                        reply.feed(data)
                        if reply.text and not reply.finish and len(data) < CAUGHT_UP_BYTES:
                            await asyncio.sleep(READ_PAUSE)
                finally:
                    await response.aclose()
        except openai.AuthenticationError as error:
            raise ModelError(f"{self.provider} refused the API key. Check it.", code="bad_key") from error
        except (openai.APIError, httpx2.HTTPError) as error:
            raise ModelError(f"{self.provider} failed: {error}") from error
        counts = reply.usage or {}
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        usage = Usage(counts.get("prompt_tokens", 0), cached, counts.get("completion_tokens", 0), None)
        return Completion(reply.message(), reply.finish, usage, self.provider, self.name)
