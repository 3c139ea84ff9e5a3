"""A server's connections, one for each thread, so that what it keeps in a session shows in no other thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harnesses.tools.mcp.link import Link

NOBODY = ""
"""The owner of a session that all share, or in which no tool has been called yet."""
USERS_AT_ONCE = 16
KEPT = 8
IDLE_SECONDS = 600


@dataclass(slots=True)
class Session:
    link: "Link | None" = None
    connecting: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    expiry: asyncio.TimerHandle | None = None


class Sessions:
    def __init__(self) -> None:
        self._open: dict[str, Session] = {}
        """By owner, the longest unused first."""
        self._users = asyncio.Semaphore(USERS_AT_ONCE)
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def anyone(self) -> str:
        """An owner whose session will do for listing tools."""
        return next(reversed(self._open), NOBODY)

    @asynccontextmanager
    async def use(self, owner: str) -> AsyncIterator[Session]:
        async with self._users:
            session = self._open.pop(owner, None) or self._open.pop(NOBODY, None) or Session()
            self._open[owner] = session
            session.users += 1
            if session.expiry:
                session.expiry.cancel()
            try:
                yield session
            finally:
                session.users -= 1
                if not session.users:
                    session.expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, session)
                for idle in [one for one in self._open.values() if not one.users][:-KEPT]:
                    self._end(idle)

    def disconnect(self, session: Session) -> None:
        if link := session.link:
            session.link = None
            self._closing.add(task := asyncio.create_task(link.close()))
            task.add_done_callback(self._closing.discard)

    def _end(self, session: Session) -> None:
        self._open = {owner: one for owner, one in self._open.items() if one is not session}
        if session.expiry:
            session.expiry.cancel()
        self.disconnect(session)

    async def close(self) -> None:
        for session in self._open.values():
            self._end(session)
        await asyncio.gather(*self._closing)
