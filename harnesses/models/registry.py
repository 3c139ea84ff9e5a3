"""Which endpoint a model's name leads to."""

import asyncio
import importlib
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from harnesses.errors import ConfigError
from harnesses.models.client import Model
from harnesses.yaml_files import Strict

if TYPE_CHECKING:
    from openai import AsyncOpenAI

DEFAULT_PROVIDER = "openai"
DEFAULT_MODEL = "gpt-5-mini"


class Provider(Strict):
    base_url: str | None = None
    api_key: str | None = None
    window: int = 128_000


class Models:
    """Every model that an installation can reach. `progress` is told of slow work, a line at a time."""

    def __init__(
        self,
        default: str | None = None,
        providers: Mapping[str, Provider] | None = None,
        *,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        from_env = Provider(base_url=os.getenv("OPENAI_BASE_URL"), api_key=os.getenv("OPENAI_API_KEY"))
        self.default = default or DEFAULT_MODEL
        self._providers = {DEFAULT_PROVIDER: from_env, **(providers or {})}
        self._models: dict[str, Model] = {}
        self._clients: dict[str, AsyncOpenAI] = {}

    def get(self, name: str | None = None) -> Model:
        """`model` or `provider/model`; None is the default. Raises ConfigError for one that cannot be reached."""
        name = name or self.default
        if name not in self._models:
            provider, _, model = name.partition("/")
            if not model or provider not in self._providers:
                provider, model = DEFAULT_PROVIDER, name
            settings = self._providers[provider]
            if not (settings.api_key or settings.base_url):
                raise ConfigError(f"The model {name} needs a key: set OPENAI_API_KEY.")
            self._models[name] = Model(provider, model, partial(self._client, provider), settings.window)
        return self._models[name]

    async def start(self) -> None:
        """Do the slow part of the first call now, off the event loop."""
        await asyncio.to_thread(importlib.import_module, "openai")

    def _client(self, provider: str) -> "AsyncOpenAI":
        if provider not in self._clients:
            from openai import AsyncOpenAI, DefaultAioHttpClient

            settings = self._providers[provider]
            self._clients[provider] = AsyncOpenAI(
                base_url=settings.base_url,
                api_key=settings.api_key or "none",
                http_client=DefaultAioHttpClient(),
            )
        return self._clients[provider]

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()
        self._clients.clear()
