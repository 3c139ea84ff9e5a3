"""What a call cost, from genai-prices. Its import takes 0.3 s, so it is loaded in a thread, on first need."""

import asyncio
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from harnesses.events import Usage
from harnesses.models.providers import Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MILLION = 1_000_000


class Tariff:
    """One model's prices: the operator's, else those listed for its address, else for `provider`."""

    def __init__(self, model: str, url: str | None, provider: str | None, price: Price | None) -> None:
        self._model, self._url, self._provider = model, url, provider
        self._rates = price and (
            0.0,
            price.input,
            price.input if price.cached is None else price.cached,
            price.output,
        )
        """Dollars for a call, and for a million fresh, cached and output tokens. None if they vary with size."""
        self._loaded = price is not None
        self._loading: asyncio.Future[None] | None = None
        self._listed: ModelInfo | None = None
        self._minute = 0

    def prefetch(self) -> None:
        """Start loading, so that it overlaps the wait for a model."""
        if not self._loaded and not self._loading:
            self._loading = asyncio.get_running_loop().run_in_executor(None, self._load)

    async def cost(self, usage: Usage) -> float | None:
        """US dollars, or None if the price is unknown."""
        self.prefetch()
        if self._loading and not self._loaded:
            await asyncio.shield(self._loading)
        if self._listed and self._minute != (minute := int(time.time() // 60)):
            self._minute, self._rates = minute, _flat_rates(self._listed)
        if self._rates:
            call, fresh, cached, output = self._rates
            tokens = (usage.input - usage.cached) * fresh + usage.cached * cached + usage.output * output
            return round(call + tokens / MILLION, 12)
        return _calculate(self._listed, usage.input, usage.cached, usage.output) if self._listed else None

    def _load(self) -> None:
        from genai_prices.data_snapshot import get_snapshot

        for provider, url in ((None, self._url), (self._provider, None)):
            if not self._listed and (provider or url):
                try:
                    listed = get_snapshot().find_provider_model(self._model, None, provider, url)[1]
                except LookupError:
                    continue
                self._listed = listed
        self._loaded = True


def _calculate(listed: "ModelInfo", prompt: int, cached: int, output: int) -> float:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=prompt, cache_read_tokens=cached, output_tokens=output)
    return float(listed.get_prices(datetime.now(UTC)).calc_price(usage)["total_price"])


def _flat_rates(listed: "ModelInfo") -> tuple[float, float, float, float] | None:
    """The library takes 0.15 ms to price a call. Where prices are linear, four answers serve for a minute."""
    from genai_prices.types import TieredPrices

    if any(isinstance(rate, TieredPrices) for rate in vars(listed.get_prices(datetime.now(UTC))).values()):
        return None
    call = _calculate(listed, 0, 0, 0)
    samples = ((MILLION, 0, 0), (MILLION, MILLION, 0), (0, 0, MILLION))
    fresh, cached, output = (_calculate(listed, *sample) - call for sample in samples)
    return call, fresh, cached, output
