"""Writing result files whole or not at all, and never over a user's image."""

import io
import os
from pathlib import Path

from PIL import Image, PngImagePlugin

from phototrace.errors import InputError
from phototrace.images import ImageFile, Pixels, check_header
from phototrace.images.load import OversizedImageError, UnreadableImageError

OWN_MARK = "Software", "phototrace"


def write_output(path: Path, content: str | bytes) -> None:
    """A failed write, as on a full disk, leaves any earlier file as it was."""
    protect_image(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def protect_image(path: Path) -> None:
    """`--report *.jpg` names a photo as the report. Call this before long work too, to say so at once."""
    if path.is_file() and _is_image(path) and not _is_own_drawing(path):
        raise InputError(f"{path} is an image, and phototrace never writes over one; name another file")


def drawing_png(pixels: Pixels) -> bytes:
    """Marked, so that a later run may replace it."""
    (mark := PngImagePlugin.PngInfo()).add_text(*OWN_MARK)
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG", pnginfo=mark, compress_level=1)
    return content.getvalue()


def _is_image(path: Path) -> bool:
    """A damaged photo, or one in a format that phototrace does not read, is known by its suffix."""
    try:
        check_header(ImageFile(path.name, path))
    except UnreadableImageError as error:
        by_name = Image.registered_extensions().get(path.suffix.lower()) in Image.MIME
        return isinstance(error, OversizedImageError) or (by_name and path.stat().st_size > 0)
    return True


def _is_own_drawing(path: Path) -> bool:
    with path.open("rb") as file:
        return "\0".join(OWN_MARK).encode() in file.read(100)
