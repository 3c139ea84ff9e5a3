"""The library's conversations: each is one thread in memory, over a store that all of them share."""

import asyncio
import hashlib
from dataclasses import dataclass
from pathlib import Path

from harnesses.conversation import Audience, MemoryConversation, Scope, State
from harnesses.ids import new_id


class SharedStates:
    """What outlasts a thread, such as memory and scratch stores, for as long as this object lives."""

    def __init__(self) -> None:
        self._states: dict[str, State] = {}

    async def load(self, key: str) -> State:
        return self._states.get(key, State())

    async def save(self, key: str, data: bytes, replaces: int) -> bool:
        if self._states.get(key, State()).version != replaces:
            return False
        self._states[key] = State(replaces + 1, data)
        return True


class FolderStates(SharedStates):
    """The same in files, each a line with its version and then its data. Processes may share the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def load(self, key: str) -> State:
        return await asyncio.to_thread(self._read, key)

    async def save(self, key: str, data: bytes, replaces: int) -> bool:
        return await asyncio.to_thread(self._write, key, data, replaces)

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()

    def _read(self, key: str) -> State:
        if not (path := self._path(key)).exists():
            return State()
        version, _, data = path.read_bytes().partition(b"\n")
        return State(int(version), data)

    def _write(self, key: str, data: bytes, replaces: int) -> bool:
        from filelock import FileLock

        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if self._read(key).version != replaces:
                return False
            (draft := self._folder / "draft").write_bytes(b"%d\n%b" % (replaces + 1, data))
            draft.replace(self._path(key))
        return True


@dataclass(frozen=True, slots=True)
class Place:
    """Where a turn is asked, and by whom. Left out, each is the session's own."""

    channel: str | None = None
    person: str | None = None
    private: bool = False


class Session(MemoryConversation):
    """With no name, it reads what is shared but keeps its writes to itself."""

    def __init__(self, team: str, name: str | None, shared: SharedStates) -> None:
        super().__init__()
        self.turn = asyncio.Lock()
        self._name, self._shared = name, shared
        self._owners = {"thread": new_id(), "team": team}
        self.places: dict[str, Place] = {}
        """By run. A run keeps its place when it is resumed, or its memory is saved late."""
        self.enter("")

    def enter(self, run: str) -> Audience:
        """Make the keys those of this run's channel and person."""
        place = self.places.get(run, Place())
        own = f"session:{self._name}" if self._name else self._owners["thread"]
        self._owners["channel"] = f"named:{place.channel}" if place.channel else own
        self._owners["person"] = f"named:{place.person}" if place.person else own
        return "channel" if place.private else "everyone"

    def key(self, scope: Scope) -> str:
        return f"{scope}:{self._owners[scope]}"

    async def load_state(self, scope: Scope, name: str) -> State:
        own = await super().load_state(scope, name)
        return (
            own if own.version or scope == "thread" else await self._shared.load(f"{self.key(scope)}\0{name}")
        )

    async def save_state(self, scope: Scope, name: str, data: bytes, replaces: int) -> bool:
        if scope == "thread" or not self._name:
            return await super().save_state(scope, name, data, replaces)
        return await self._shared.save(f"{self.key(scope)}\0{name}", data, replaces)
