"""Images for Prime: judged by their bytes, turned upright, stripped of metadata and bounded in pixels."""

import base64
import io
from collections.abc import Sequence

from harnesses.errors import HarnessError
from harnesses.events import Json

MAX_IMAGES = 4
MAX_BYTES = 5 * 1024 * 1024
MAX_PIXELS = 50_000_000
LONGEST_SIDE = 1568
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def image_type(data: bytes) -> str | None:
    """The media type, if the bytes start as one of the formats that we take."""
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    starts = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
    starts |= {b"GIF87a": "image/gif", b"GIF89a": "image/gif"}
    return next((type for start, type in starts.items() if data.startswith(start)), None)


def to_parts(images: Sequence[tuple[str, bytes]]) -> tuple[list[Json], list[str]]:
    """Content parts for the images that can be read, and a note on each of the others. Blocks."""
    parts: list[Json] = []
    problems = [
        f"{name} was not read: a message may have 4 images at most." for name, _ in images[MAX_IMAGES:]
    ]
    for name, data in images[:MAX_IMAGES]:
        try:
            parts.append({"type": "image_url", "image_url": {"url": to_data_url(name, data)}})
        except HarnessError as error:
            problems.append(str(error))
    return parts, problems


def to_data_url(name: str, data: bytes) -> str:
    """Blocks while it decodes, so call it in a thread. Raises HarnessError, naming the image."""
    from PIL import Image, ImageOps

    if len(data) > MAX_BYTES:
        raise HarnessError(f"{name} was not read: an image may be 5 MB at most.")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            kind = "JPEG" if opened.format in ("JPEG", "MPO") else "PNG"
            opened.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            image = ImageOps.exif_transpose(opened)
            if image.mode == "I;16":  # converting would clip all but the darkest greys to white
                image = image.point(lambda level: level / 257)
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    except Image.DecompressionBombError as error:
        raise HarnessError(f"{name} was not read: it has over 50 million pixels.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise HarnessError(f"{name} was not read: it is not a whole PNG, JPEG, GIF or WebP.") from error
    image.info.clear()
    image.save(out := io.BytesIO(), kind, quality=85)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(out.getvalue()).decode()}"
