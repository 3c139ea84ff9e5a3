"""Between workers on PostgreSQL: news of queued work, and an answer's text for the worker that shows it."""

import asyncio

import orjson

from bot.app import App
from bot.server.durable_queue import DurableQueue
from bot.server.worker import Worker
from harnesses.events import Partial

PIECE = 1200
"""Characters of text in one hint. Escaped as JSON they still fit PostgreSQL's 8,000 bytes."""
PACE_SECONDS = 0.05


class Relay:
    def __init__(self, app: App, worker: Worker, queue: DurableQueue) -> None:
        self._app, self._worker, self._queue = app, worker, queue
        self._work = False
        self._texts: dict[str, tuple[int, Partial]] = {}
        """By run: text not yet sent, and where in the answer it starts."""
        self._news = asyncio.Event()

    def share_out(self) -> bool:
        """Every worker hears of new work at the same moment, so the least busy one gets it."""
        if self._worker.peers:
            self._work = True
            self._news.set()
        return bool(self._worker.peers)

    def forward(self, run: str, start: int, partial: Partial) -> None:
        if self._worker.peers:
            if run in self._texts and not partial.reset:
                self._texts[run][1].text += partial.text
            else:
                self._texts[run] = (start, Partial(partial.text, partial.reset, partial.sure))
            self._news.set()

    async def send(self) -> None:
        await self._news.wait()
        self._news.clear()
        hints = [""] if self._work else []
        texts, self._texts, self._work = self._texts, {}, False
        for run, (start, partial) in texts.items():
            for at in range(0, len(partial.text) or 1, PIECE):
                piece = [
                    run,
                    start + at,
                    partial.text[at : at + PIECE],
                    partial.reset and not at,
                    partial.sure,
                ]
                hints.append(orjson.dumps(piece).decode())
        await self._app.store.signals.send(hints)

    async def listen(self) -> None:
        await self._app.store.signals.listen(self._heard)

    def _heard(self, hint: str) -> None:
        if not hint:
            self._queue.wake_here()
            return
        run, start, text, reset, sure = orjson.loads(hint)
        feed = self._app.feeds.peek(run)
        # After a lost hint the text stands still, until the whole answer comes from the log.
        if feed and not feed.local and not feed.settled and (reset or start == feed.written):
            feed.push(Partial(text, reset, sure))
