"""A piece of a post as the body of a message: in full, and in plainer forms for when Discord refuses that."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import NamedTuple

from adapters import markdown
from adapters.discord import markup, widgets
from adapters.discord.card import draw_card
from adapters.discord.rest import Json
from adapters.discord.widgets import walk
from adapters.outbound import Buttons, Card, Note, Part, Post, Text, Upload

SUPPRESS_EMBEDS, EPHEMERAL, COMPONENTS_V2 = 1 << 2, 1 << 6, 1 << 15
MAX_CONTENT = 2000
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Body(NamedTuple):
    json: Json
    uploads: list[Upload]

    def as_edit(self) -> Json:
        """An edit keeps what it does not name, and the message may have been sent in another form."""
        return {"content": None, "components": []} | self.json


def mark(key: str) -> int:
    """A key as a component's `id`. Unlike the nonce, that is still there when history is read."""
    return zlib.crc32(key.encode()) >> 2 | 1 << 30


def command_of(custom_id: str) -> str:
    return re.sub(r"^\d+:", "", custom_id)


def _quiet(flags: int = 0) -> Json:
    """On every send and every edit: nobody is pinged, and no link is fetched."""
    return {"allowed_mentions": {"parse": [], "replied_user": False}, "flags": flags | SUPPRESS_EMBEDS}


def draw(piece: Post, id: int | None = None) -> Body:
    uploads: list[Upload] = []
    components = [component for part in piece.parts for component in _components(part, uploads)]
    if id:
        components[0]["id"] = id
    attachments = [
        {"id": str(index), "filename": upload.name}
        | ({"description": markdown.shorten(upload.alt, 1024)} if upload.alt else {})
        for index, upload in enumerate(uploads)
    ]
    body = _quiet(COMPONENTS_V2) | {"components": components, "attachments": attachments}
    for number, control in enumerate(part for part in walk(body) if "custom_id" in part):
        control["custom_id"] = f"{number}:{control['custom_id']}"  # Discord refuses two that are the same.
    return Body(body, uploads)


def _components(part: Part, uploads: list[Upload]) -> list[Json]:
    match part:
        case Text():
            return [widgets.text(part.markdown)]
        case Note():
            return [widgets.text(markup.note(part))]
        case Buttons():
            return widgets.rows(part.buttons)
        case Card():
            return [draw_card(part)]
        case Upload():
            uploads.append(replace(part, name=_file_name(part.name, uploads)))
            return _upload(uploads[-1])
    raise ValueError("A table must go through `split` first.")


def _file_name(name: str, taken: list[Upload]) -> str:
    """An `attachment://` address takes only these characters, and must name one file."""
    stem, dot, ending = re.sub(r"[^A-Za-z0-9.-]+", "_", name)[-80:].partition(".")
    name = f"{stem.strip('_') or 'file'}{dot}{ending}"
    while any(upload.name == name for upload in taken):
        name = f"{len(taken) + 1}-{name}"
    return name


def _upload(upload: Upload) -> list[Json]:
    media = {"url": f"attachment://{upload.name}"}
    if upload.type in IMAGE_TYPES:
        item = {"media": media, "description": markdown.shorten(upload.alt or upload.name, 1024)}
        return [{"type": widgets.GALLERY, "items": [item]}]
    about = markup.note(Note(markdown.shorten(upload.alt, 150)))
    return [{"type": widgets.FILE, "file": media}, *([widgets.text(about)] if about else [])]


def is_oversize(part: Part) -> bool:
    return isinstance(part, Upload) and len(part.data) > widgets.MAX_FILE_BYTES


def shrink(piece: Post) -> Post:
    """Zip each file that is over Discord's limit. Slow, so call it in a thread."""
    return Post(
        [_zipped(part) if isinstance(part, Upload) and is_oversize(part) else part for part in piece.parts]
    )


def _zipped(upload: Upload) -> Upload | Note:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(upload.name, upload.data)
    zipped = Upload(f"{upload.name}.zip", "application/zip", packed.getvalue(), upload.alt)
    return (
        _not_attached(upload, "It is over Discord's 10 MB, even zipped.") if is_oversize(zipped) else zipped
    )


def _not_attached(upload: Upload, cause: str) -> Note:
    return Note(
        f"⚠ {markdown.shorten(upload.name, 50)} could not be attached. {markdown.shorten(cause, 120)}"
    )


def without_uploads(piece: Post, cause: str) -> Post:
    return Post([_not_attached(part, cause) if isinstance(part, Upload) else part for part in piece.parts])


def _words_and_row(piece: Post) -> tuple[str, Json | None]:
    parts = list(walk(draw(piece).json))
    words = "\n".join(part["content"] for part in parts if "content" in part)
    buttons = [part for part in parts if part["type"] == widgets.BUTTON][: widgets.ROW]
    return words or "…", {"type": widgets.ACTION_ROW, "components": buttons} if buttons else None


def draw_bare(piece: Post, id: int | None = None) -> Body:
    """One text and one row of buttons, for an edit: a Components V2 message can never be a plain one again."""
    words, row = _words_and_row(piece)
    text = widgets.text(words) | ({"id": id} if id else {})
    return Body(_quiet(COMPONENTS_V2) | {"components": [text, row] if row else [text], "attachments": []}, [])


def draw_plain(piece: Post, id: int | None = None, *, buttons: bool = True) -> list[Body]:
    """Ordinary messages with the same words, for a piece without uploads."""
    words, row = _words_and_row(piece)
    contents = markdown.split(words, MAX_CONTENT, markdown.utf16_size)
    bodies = [Body(_quiet() | {"content": content}, []) for content in contents]
    if row and buttons:
        bodies[-1].json["components"] = [row | ({"id": id} if id else {})]
    return bodies
