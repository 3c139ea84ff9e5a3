"""Files from a sandbox's output folder, on their way to the thread."""

import asyncio
import io
import mimetypes
import zipfile

from harnesses.conversation import describe_file
from harnesses.errors import ToolError
from harnesses.events import File, Output
from harnesses.images import MAX_BYTES, image_type
from harnesses.tools.base import Context
from harnesses.tools.sandbox.inputs import plain_name

MAX_ATTACHED = 8
"""Images, and other files, from one call. More go together in one archive."""
SHOWN = ("image/png", "image/jpeg")


def media_type(name: str, data: bytes) -> str:
    """An image type only for bytes that are a PNG or a JPEG, since those alone are shown in place."""
    if (found := image_type(data)) in SHOWN:
        return str(found)
    guess, packed = mimetypes.guess_type(name)
    return guess if guess and not packed and not guess.startswith("image/") else "application/octet-stream"


async def send(files: dict[str, bytes], gone: list[str], context: Context) -> Output:
    """Store the files for the reader, in place of earlier ones from the same paths. The text tells the model."""
    shown = [path for path, data in files.items() if image_type(data) in SHOWN][-MAX_ATTACHED:]
    others = {path: data for path, data in files.items() if path not in shown}
    changed = {_origin(path) for path in (*files, *gone)}
    if len(others) > MAX_ATTACHED:
        files = {path: data for path, data in files.items() if path not in others}
        files[f"files-{len(_sent(context)) + 1}.zip"] = await asyncio.to_thread(_zip, others)
    output = Output("", replaces=[file.id for file in _sent(context) if file.alt in changed])
    for path, data in files.items():
        try:
            output.files.append(await _keep(path, data, context))
        except ToolError as error:
            output.notes.append(f"{path} was not sent. {error}")
    names = ", ".join(file.name for file in output.files)
    output.text = "\n".join([*([f"Sent with your answer: {names}"] if names else []), *output.notes])
    return output


def _origin(path: str) -> str:
    return f"{path}, made in the sandbox"


def _sent(context: Context) -> list[File]:
    return [file for agent in context.report.agents.values() for out in agent.outputs for file in out.files]


async def _keep(path: str, data: bytes, context: Context) -> File:
    name, kind = plain_name(path.replace("/", "-")), media_type(path, data)
    if not data:
        raise ToolError("It is empty.")
    if kind in SHOWN and len(data) > MAX_BYTES:
        raise ToolError("An image may be 5 MB at most.")
    file = await asyncio.to_thread(describe_file, name, kind, data, alt=_origin(path))
    await context.conversation.keep_file(file, data)
    return file


def _zip(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr("/".join(map(plain_name, path.split("/"))), data)
    return packed.getvalue()
