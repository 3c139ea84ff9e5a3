"""Images for Prime: judged by their bytes, turned upright, stripped of metadata and bounded in pixels."""

import base64
import io

from harnesses.errors import HarnessError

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
            opened.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            image = ImageOps.exif_transpose(opened).convert("RGB" if kind == "JPEG" else "RGBA")
    except Image.DecompressionBombError as error:
        raise HarnessError(f"{name} was not read: it has over 50 million pixels.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise HarnessError(f"{name} was not read: it is not a whole PNG, JPEG, GIF or WebP.") from error
    image.info.clear()
    image.save(out := io.BytesIO(), kind, quality=85)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(out.getvalue()).decode()}"
