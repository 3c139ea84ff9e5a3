"""The connection to one provider.

The openai client does authentication, retries with backoff and `Retry-After`, and HTTP errors. Its typed chunks and
default transport cost four times all the rest of a turn, so bodies go in and come out as bytes, over aiohttp.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlsplit

from harnesses.errors import ModelError
from harnesses.models.failures import Failure
from harnesses.models.local.process import LocalServer
from harnesses.models.providers import OPENAI, Preset, Provider

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CONNECT_SECONDS = 10
SHORTEST_SECRET = 4


class Endpoint:
    def __init__(
        self, name: str, settings: Provider, preset: Preset, server: LocalServer | None = None
    ) -> None:
        self.name, self.settings, self.preset = name, settings, preset
        self._server = server
        self._key = server.key if server else settings.api_key
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._connecting = asyncio.Lock()
        self._client: AsyncOpenAI | None = None
        self._url = ""

    async def ready(self) -> "AsyncOpenAI":
        """The client. The first call imports openai, off the event loop, and starts a local server."""
        url = await self._server.url() if self._server else self.settings.base_url or ""
        if not self._client or url != self._url:
            async with self._connecting:
                if not self._client or url != self._url:
                    if self._client:
                        await self._client.close()
                    self._client, self._url = await asyncio.to_thread(self._connect, url), url
        return self._client

    def _connect(self, url: str) -> "AsyncOpenAI":
        from openai import AsyncOpenAI, DefaultAioHttpClient

        address, _, query = url.partition("?")
        client = AsyncOpenAI(
            base_url=address.rstrip("/").removesuffix("/chat/completions"),
            default_query=dict(parse_qsl(query)),
            api_key=self._key or "none",
            default_headers=self.settings.headers,
            max_retries=self.settings.retries,
            http_client=DefaultAioHttpClient(trust_env=not self._server),
        )
        if self.name != OPENAI:  # the client has read these from the environment
            client.organization = client.project = None
        return client

    @asynccontextmanager
    async def post(self, path: str, body: bytes, timeout: float) -> AsyncIterator[AsyncIterator[bytes]]:
        """The bytes of the reply, while holding one of the provider's slots. Raises Failure."""
        import httpx2
        import openai

        async with self._slots:
            client = await self.ready()
            limits = httpx2.Timeout(timeout, connect=CONNECT_SECONDS)
            try:
                response = await client.post(
                    path, cast_to=httpx2.Response, content=body, stream=True, options={"timeout": limits}
                )
            except openai.APIStatusError as error:
                raise Failure.of(error.status_code, error.body) from None
            except openai.APIConnectionError as error:
                silent = isinstance(error.__cause__, httpx2.ReadTimeout)
                raise Failure("timeout" if silent else "unreachable", midway=False) from None
            try:
                yield response.aiter_bytes()
            except httpx2.ReadTimeout:
                raise Failure("timeout") from None
            except httpx2.HTTPError:
                raise Failure("bad_reply", "it broke off before its end") from None
            finally:
                await response.aclose()

    def error(self, failure: Failure, model: str) -> ModelError:
        """The failure in words that are fit for a thread."""
        url = urlsplit(self.settings.base_url or "")
        known = [self._key, *self.settings.headers.values(), unquote(url.password or "")]
        known += [value for _, value in parse_qsl(url.query)]
        key_setting, url_setting = f"providers.{self.name}.api_key", f"providers.{self.name}.base_url"
        line = failure.line(
            [secret for secret in known if secret and len(secret) >= SHORTEST_SECRET],
            provider=self.name,
            model=model,
            key=f"{self.preset.key_variable} or {key_setting}" if self.preset.key_variable else key_setting,
            url=f"OPENAI_BASE_URL or {url_setting}" if self.name == OPENAI else url_setting,
        )
        return ModelError(line, code=failure.code)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()
        if self._server:
            await self._server.close()
