"""Splitting a post without holding up the event loop."""

import asyncio
from collections.abc import Callable

from adapters.outbound import Post, Text

LONG_TEXT = 10_000
"""Markdown that is dense with tables or code takes some milliseconds for each thousand characters."""


async def split_aside(split: Callable[[Post], list[Post]], post: Post) -> list[Post]:
    if sum(len(part.markdown) for part in post.parts if isinstance(part, Text)) < LONG_TEXT:
        return split(post)
    return await asyncio.to_thread(split, post)
