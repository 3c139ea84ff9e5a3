"""A channel's own tables. The truth is the Conversation's state; the file on disk is a copy of one version."""

import asyncio
import hashlib
import os
import secrets
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from harnesses.conversation import Conversation, State
from harnesses.tools.base import Host
from harnesses.tools.sql.files import Loaded, cached
from harnesses.tools.sql.schema import Schema

STATE = "scratch"
REMEMBERED_WRITES = 200


@dataclass(slots=True)
class Store:
    """One version. As state it is three lines: the latest writes, the schema and the compressed database."""

    version: int = 0
    loaded: Loaded | None = None
    writes: dict[str, list[str]] = field(default_factory=dict)
    """What each of the latest writing calls did, so that a resumed run does not insert its rows twice."""


async def open_store(host: Host, conversation: Conversation) -> Store:
    if not (version := await conversation.state_version("channel", STATE)):
        return Store()
    folder = host.private(conversation.key("channel")) / STATE
    if store := await asyncio.to_thread(_from_disk, folder, version):
        return store
    state = await conversation.load_state("channel", STATE)
    return await asyncio.to_thread(_to_disk, folder, state) if state.version else Store()


async def save_store(
    conversation: Conversation, before: Store, changed: tuple[Schema, bytes], call: str, done: list[str]
) -> bool:
    """False, with nothing saved, if someone else has written since `before`."""
    writes = dict([*before.writes.items(), (call, done)][-REMEMBERED_WRITES:])
    data = b"\n".join((orjson.dumps(writes), changed[0].dump(), changed[1]))
    return await conversation.save_state("channel", STATE, data, before.version)


def _from_disk(folder: Path, version: int) -> Store | None:
    try:
        name, writes = orjson.loads((folder / f"{version}.version").read_bytes())
    except FileNotFoundError:
        return None
    loaded = cached(folder / name)
    return Store(version, loaded, writes) if loaded else None


def _to_disk(folder: Path, state: State) -> Store:
    """The file is named by its content: version numbers start again when a channel is forgotten."""
    writes, schema, packed = state.data.split(b"\n", 2)
    target = folder / f"{state.version}.{hashlib.sha256(state.data).hexdigest()[:32]}.duckdb"
    store = Store(state.version, Loaded(str(target), Schema.load(schema)), orjson.loads(writes))
    folder.mkdir(parents=True, exist_ok=True)
    _put(target, zlib.decompress(packed))
    _put(target.with_suffix(".json"), schema)
    _put(folder / f"{state.version}.version", orjson.dumps([target.name, store.writes]))
    for old in folder.iterdir():
        if int(old.name.partition(".")[0]) < state.version - 4:
            old.unlink(missing_ok=True)
    return store


def _put(path: Path, data: bytes) -> None:
    (part := path.with_suffix(f".{secrets.token_hex(4)}")).write_bytes(data)
    os.replace(part, path)
