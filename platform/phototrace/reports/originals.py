"""An image as a page carries it: with exactly the pixels that were analysed, and none of its file's metadata."""

import base64
import io
import re
from dataclasses import dataclass

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from phototrace.images import ImageFile, Photo, load_photo, try_load_photo
from phototrace.images.encode import png_uri

MARKER, END = re.compile(b"\xff[^\x00\xd0-\xd7\xff]"), b"\xff\xd9"
KEPT_NOTES = (b"ICC_PROFILE\0", b"Adobe")
"""Of a JPEG's application segments, those that say how to show its colours."""


@dataclass(frozen=True)
class Original:
    uri: str
    is_reduced: bool


def original_of(photo: Photo, most_bytes: int) -> Original:
    """The file's own compressed picture where a browser shows that just as we do, and otherwise PNG."""
    content = b"" if photo.is_clip or photo.format not in ("JPEG", "MPO", "WEBP") else photo.source.read()
    kind, bare = ("webp", _bare_webp(content)) if photo.format == "WEBP" else ("jpeg", _bare_jpeg(content))
    if 0 < len(bare) <= most_bytes and _looks_the_same(bare, photo):
        return Original(f"data:image/{kind};base64,{base64.b64encode(bare).decode()}", False)
    return Original(png_uri(photo.pixels), photo.scale > 1)


def _bare_webp(content: bytes) -> bytes:
    """The simple layout has no room for metadata."""
    return content[: 8 + int.from_bytes(content[4:8], "little")] if content[12:16] in (b"VP8 ", b"VP8L") else b""


def _bare_jpeg(content: bytes) -> bytes:
    """Without its position, thumbnail, comments or trailer. Only the orientation is kept."""
    if not content or (image := Image.open(io.BytesIO(content))).mode == "CMYK":
        return b""
    exif = Image.Exif()
    exif[Base.Orientation] = image.getexif().get(Base.Orientation) or 1
    parts, at = [content[:2], b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes()], 2
    while marker := MARKER.search(content, at):
        code, start = marker[0][1], marker.start()
        parts.append(content[at:start])
        if marker[0] == END:
            return b"".join([*parts, END])
        at = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        if code < 0xE0 or content[start + 4 : at].startswith(KEPT_NOTES):
            parts.append(content[start:at])
    return b""


def _looks_the_same(content: bytes, photo: Photo) -> bool:
    side = 256
    shown = try_load_photo(ImageFile("", content), side)
    return isinstance(shown, Photo) and np.array_equal(shown.pixels, load_photo(photo.source, side).pixels)
