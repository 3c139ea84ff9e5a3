"""Reading an attachment's bytes."""

import aiohttp

from adapters.base import PlatformError


async def read_within(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """Raises PlatformError past `limit`, without reading on."""
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > limit:
            raise PlatformError(f"it is over {limit / 2**20:.3g} MB")
    return bytes(data)
