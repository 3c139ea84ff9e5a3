"""Fetch what a person attached. Images go to Prime for this turn; other files stay with the thread."""

import asyncio
import mimetypes
import re
from dataclasses import dataclass, field

from adapters.base import Adapter, PlatformError
from adapters.inbound import Attachment
from bot.ask import Ask
from harnesses.conversation import Conversation, describe_file
from harnesses.errors import ToolError
from harnesses.events import File
from harnesses.images import image_type
from harnesses.team import Uploads

MAX_BYTES = 25 * 1024 * 1024
MAX_FILES = 20


@dataclass(slots=True)
class Received:
    images: list[tuple[str, bytes]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def allowed(uploads: Uploads, *, image: bool, chat: bool) -> bool:
    setting = uploads.images if image else uploads.files
    return chat if setting is None else setting


def safe_name(name: str) -> str:
    """A name with no folder, no control character and no leading dot."""
    last = re.split(r"[/\\]", name)[-1]
    return "".join(c for c in last if c.isprintable()).strip().lstrip(".")[-120:] or "file"


def describe_upload(name: str, data: bytes) -> File:
    """Hashes, so call it in a thread. An image is a working file: later turns do not keep it."""
    name, picture = safe_name(name), image_type(data)
    type = picture or mimetypes.guess_type(name)[0] or "application/octet-stream"
    return describe_file(name, type, data, "working" if picture else "upload")


async def receive(
    adapter: Adapter | None, ask: Ask, uploads: Uploads, conversation: Conversation
) -> Received:
    received = Received()
    for file in ask.uploads:
        if file.role == "working":
            received.images.append((file.name, await conversation.read_file(file.id)))
    if len(ask.attachments) > MAX_FILES:
        received.notes.append(f"Only the first {MAX_FILES} attachments were read.")
    for attachment in ask.attachments[:MAX_FILES]:
        try:
            data = await _download(adapter, attachment)
            file = await asyncio.to_thread(describe_upload, attachment.name, data)
            if not allowed(uploads, image=file.role == "working", chat=True):
                raise ToolError("this team takes no such uploads")
            if file.role == "working":
                received.images.append((file.name, data))
            elif not any(
                (file.name, file.digest) == (kept.name, kept.digest) for kept in await conversation.files()
            ):
                await conversation.keep_file(file, data)
        except (PlatformError, ToolError) as error:
            received.notes.append(f"{safe_name(attachment.name)} was not read: {str(error).rstrip('.')}.")
    return received


async def _download(adapter: Adapter | None, attachment: Attachment) -> bytes:
    if attachment.problem or adapter is None:
        raise PlatformError(attachment.problem or "its platform is not set up on this worker")
    if attachment.size > MAX_BYTES:
        raise PlatformError(f"it is over {MAX_BYTES >> 20} MB")
    return await adapter.download(attachment, MAX_BYTES)
