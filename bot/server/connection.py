"""One platform's connection. Whichever worker holds its lease listens, delivers and fires its schedules."""

import asyncio
import time

import structlog

from adapters.base import Adapter, PlatformError, Unavailable
from bot import schedules
from bot.app import App
from bot.delivery.courier import Courier
from bot.listener import Listener
from bot.server.worker import Worker
from bot.tasks import Tasks, every

log = structlog.get_logger()

WATCH_SECONDS = 0.25
RETRY_SECONDS = 10


class Connection:
    def __init__(self, app: App, worker: Worker, adapter: Adapter) -> None:
        self.adapter, self.lease = adapter, f"platform:{adapter.name}"
        self.tasks = Tasks()
        """Deliveries in hand."""
        self.refusal: PlatformError | None = None
        """Why the platform would not have us, until it does."""
        self._app, self._worker = app, worker

    @property
    def working(self) -> bool:
        """Whether events arrive, here or, as far as the lease tells, at another worker."""
        if self._worker.holds(self.lease):
            return self.adapter.connected
        lease = self._worker.leases.get(self.lease)
        return bool(lease and lease.live and self._worker.in_touch)

    async def sign_in(self) -> None:
        """Raises PlatformError for a wrong token. An outage is left to `keep`."""
        try:
            await self.adapter.open()
        except Unavailable as error:
            log.warning("cannot sign in yet", platform=self.adapter.name, cause=str(error))
        else:
            self._app.adapters[self.adapter.name] = self.adapter
            self._worker.wanted.add(self.lease)

    async def keep(self) -> None:
        """One spell of holding the lease, or one look at whether we do."""
        try:
            if self.lease not in self._worker.wanted:
                await asyncio.sleep(RETRY_SECONDS)
                await self.sign_in()
            elif self._worker.holds(self.lease):
                await self._hold()
        except PlatformError as error:
            log.error("connection refused", platform=self.adapter.name, cause=str(error))
            self.refusal = None if isinstance(error, Unavailable) else error
            await asyncio.sleep(RETRY_SECONDS)

    async def _hold(self) -> None:
        app, worker, name = self._app, self._worker, self.adapter.name
        listener = Listener(app, self.adapter)
        catch_up = listener.catch_up
        catch_up.heard = worker.leases[self.lease].mark
        courier = app.couriers[name] = Courier(app, self.adapter, self.tasks)
        jobs = Tasks()
        listening = jobs.start(self.adapter.listen(listener), awaited=True)
        jobs.start(every(0.5, courier.sweep))
        jobs.start(every(1, catch_up.run))
        jobs.start(every(5, lambda: schedules.fire_due(app, self.adapter, time.time())))
        try:
            while worker.holds(self.lease) and not listening.done():
                if self.adapter.connected:
                    self.refusal = None
                    worker.marks[self.lease] = catch_up.advance()
                await asyncio.wait([listening], timeout=WATCH_SECONDS)
            if listening.done():
                listening.result()
        finally:
            del app.couriers[name]
            worker.marks.pop(self.lease, None)
            await self.tasks.cancel()
            await jobs.cancel()
