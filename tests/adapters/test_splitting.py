import threading

import pytest

from adapters.outbound import Post
from adapters.splitting import split_aside


@pytest.mark.parametrize(("length", "on_the_loop"), [(100, True), (1_000_000, False)])
async def test_only_a_long_post_is_split_on_another_thread(length, on_the_loop):
    threads, post = [], Post.of("a" * length)

    def split(post):
        threads.append(threading.current_thread())
        return [post]

    assert await split_aside(split, post) == [post]
    assert (threads == [threading.current_thread()]) is on_the_loop
