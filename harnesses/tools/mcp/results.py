"""What a server's tool gave, as text for the model and files for the reader."""

import base64
import json
import mimetypes
from pathlib import PurePosixPath

import mcp_types as types

from harnesses.conversation import Conversation, describe_file
from harnesses.errors import ToolError
from harnesses.events import Output
from harnesses.images import MAX_BYTES, image_type
from harnesses.tools.masking import Mask


async def read_result(
    result: types.CallToolResult, tool: str, mask: Mask, conversation: Conversation
) -> Output:
    """Raises ToolError for a result that the server marks as an error."""
    output, lines = Output(""), []
    for block in result.content:
        part = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(part, types.TextContent | types.TextResourceContents):
            lines.append(part.text)
        elif isinstance(part, types.ResourceLink):
            lines.append(f"{part.name}: {part.uri}")
        elif not result.is_error:
            name, encoded = (
                (PurePosixPath(str(part.uri)).stem, part.blob)
                if isinstance(part, types.BlobResourceContents)
                else (f"{tool}-{len(output.files) + 1}", part.data)
            )
            lines.append(await _attach(output, mask.text(name), part.mime_type, encoded, mask, conversation))
    if result.structured_content and not any(isinstance(b, types.TextContent) for b in result.content):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    output.text = mask.text("\n".join(lines))
    if result.is_error:
        raise ToolError(output.text or "The server reported an error, with no reason.")
    output.text = output.text or "Done. The server gave nothing back."
    return output


async def _attach(
    output: Output, stem: str, claimed: str | None, encoded: str, mask: Mask, conversation: Conversation
) -> str:
    """A file that cannot be sent is a note, never a failure: the call itself has been carried out."""
    name = f"{stem}{mimetypes.guess_extension(claimed or '') or ''}"
    try:
        data = mask.data(base64.b64decode(encoded))
        if (image := image_type(data)) and len(data) > MAX_BYTES:
            raise ToolError("An image may be 5 MB at most.")
        other = claimed if claimed and not claimed.startswith("image/") else "application/octet-stream"
        await conversation.keep_file(file := describe_file(name, image or other, data, alt=name), data)
    except (ToolError, ValueError) as error:
        output.notes.append(note := f"{name} was not sent. {error}")
        return note
    output.files.append(file)
    return f"[{name} is sent with your answer]"
