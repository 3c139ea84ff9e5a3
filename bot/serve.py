"""`threadcrew serve`: the platforms, the workers and the HTTP API in one process."""

import asyncio
import gc
import signal
from contextlib import AsyncExitStack

import structlog
from aiohttp import web

from adapters.base import Adapter
from bot import approvals, platforms
from bot.app import App
from bot.durable_queue import DurableQueue
from bot.listener import Listener
from bot.tasks import Tasks, every

log = structlog.get_logger()


async def serve(app: App, port: int | None) -> None:
    ending = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    background = Tasks()
    adapters: list[Adapter] = platforms.configured(app.install)
    async with AsyncExitStack() as stack:
        for adapter in adapters:
            stack.push_async_callback(adapter.close)
            await adapter.open()
            app.attach(adapter)
        await app.models.start()
        app.queue = queue = DurableQueue(
            app.store.db, app.turns.take, "local", app.settings.limits.turns_at_once
        )
        await queue.start()
        stack.push_async_callback(queue.close)
        stack.push_async_callback(app.tasks.cancel)
        stack.push_async_callback(background.cancel)
        for adapter in adapters:
            background.start(adapter.listen(Listener(app, adapter)))
            background.start(every(1, app.couriers[adapter.name].sweep))
        background.start(every(0.5, app.turns.poll_stops))
        background.start(every(5, lambda: approvals.expire_overdue(app)))

        async def ping(request: web.Request) -> web.Response:
            return web.Response(status=200 if all(adapter.connected for adapter in adapters) else 503)

        api = web.Application()
        api.router.add_get("/api/v1/ping", ping)
        await (runner := web.AppRunner(api, access_log=None)).setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(
            runner, app.settings.api.host, app.settings.api.port if port is None else port
        ).start()
        gc.freeze()
        log.info("serving", address=runner.addresses[0][:2], platforms=list(app.adapters))
        await ending.wait()
