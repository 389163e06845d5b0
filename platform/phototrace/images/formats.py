"""Opening a file as what it is, whatever its name says, and saying why when that fails."""

import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

import pillow_heif
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from phototrace.errors import InputError, LimitError
from phototrace.images.decoders import JPEG_XL_STARTS, MAX_METADATA_BYTES, JpegXlImage, RawImage, is_raw
from phototrace.images.files import ImageFile
from phototrace.images.video import VideoImage, is_video

PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")  # The JPEG reader also opens MPO.
MAX_PIXELS = 300_000_000
DECODER_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    LookupError,
    ArithmeticError,
    TypeError,
    struct.error,
)
PNG_METADATA = (b"eXIf", b"iTXt", b"zTXt", b"tEXt")
JPEG_METADATA, START_OF_SCAN = (b"\xff\xe1", b"\xff\xed"), b"\xff\xda"
DAMAGED_METADATA = "its metadata is damaged or too large, and was ignored"

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit lies below today's phone photos.
PngImagePlugin.MAX_TEXT_CHUNK = MAX_METADATA_BYTES  # Photoshop's lists of ancestors pass Pillow's one megabyte.
# Both are told in our own words: a file that is too large is skipped, and damaged metadata gets a note.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+Plugin")


class UnreadableImageError(InputError):
    def __init__(self, file: str, reason: str) -> None:
        super().__init__(file, reason)
        self.file, self.reason = file, reason

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


class OversizedImageError(UnreadableImageError, LimitError):
    pass


def read_image[T](file: ImageFile, read: Callable[[Image.Image, list[str]], T]) -> T:
    """Calls `read` with the opened image and the notes so far; again without the metadata, if that is in the way."""
    try:
        with opened(file) as image:
            return read(image, [])
    except UnreadableImageError as error:
        if isinstance(error, OversizedImageError) or not (bare := _without_metadata(file)):
            raise
    with opened(ImageFile(file.name, bare)) as image:
        return read(image, [DAMAGED_METADATA])


def check_header(file: ImageFile) -> int:
    """The file's pixel count, read without decoding. Raises as `load_photo` does for a foreign or oversized file."""
    return read_image(file, lambda image, _: image.width * image.height)


def is_image(file: ImageFile) -> bool:
    """Whether the header is that of an image or a video within the limit."""
    try:
        return check_header(file) > 0
    except UnreadableImageError:
        return False


def check_size(file: ImageFile, image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _oversized(file)


@contextmanager
def opened(file: ImageFile) -> Iterator[Image.Image]:
    """The image with its header read. Whatever a decoder raises inside becomes an `UnreadableImageError`."""
    try:
        stream = file.open()
    except OSError as error:
        raise UnreadableImageError(file.name, f"cannot be opened: {error.strerror}") from error
    with stream:
        start = b""
        try:
            with closing(_open(stream, start := stream.read(64))) as image:
                check_size(file, image)
                yield image
        except UnidentifiedImageError as error:
            raise UnreadableImageError(file.name, _why_foreign(start)) from error
        except Image.DecompressionBombError as error:
            raise _oversized(file) from error
        except DECODER_ERRORS as error:
            raise UnreadableImageError(file.name, f"truncated or damaged ({str(error).strip()})") from error


def _open(stream: BinaryIO, start: bytes) -> Image.Image:
    raw = is_raw(start, stream)
    stream.seek(0)
    if raw:
        return RawImage(stream)
    if start.startswith(JPEG_XL_STARTS):
        return JpegXlImage(stream)
    return VideoImage(stream) if is_video(start) else Image.open(stream, formats=PILLOW_FORMATS)


def _without_metadata(file: ImageFile) -> bytes | None:
    """For the formats whose decoders refuse a good picture over its metadata."""
    with suppress(OSError), file.open() as stream:
        start = stream.read(12)
        if start[4:12] in (b"ftypavif", b"ftypavis"):
            return start + stream.read().replace(b"Exif", b"free", 1)
        if start.startswith(b"\x89PNG"):
            return b"".join(_png_chunks(start + stream.read()))
        if start.startswith(b"\xff\xd8"):
            return b"".join(_jpeg_segments(start + stream.read()))
    return None


def _png_chunks(content: bytes) -> Iterator[bytes]:
    yield content[: (at := 8)]
    while at < len(content):
        end = at + 12 + int.from_bytes(content[at : at + 4])
        if content[at + 4 : at + 8] not in PNG_METADATA:
            yield content[at:end]
        at = end


def _jpeg_segments(content: bytes) -> Iterator[bytes]:
    yield content[: (at := 2)]
    while (marker := content[at : at + 2]).startswith(b"\xff") and marker != START_OF_SCAN:
        end = at + 2 + int.from_bytes(content[at + 2 : at + 4])
        if marker not in JPEG_METADATA:
            yield content[at:end]
        at = end
    yield content[at:]


def _why_foreign(start: bytes) -> str:
    if not start:
        return "empty file"
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "a web page, not an image"
    return "not a JPEG, PNG or other image or video that phototrace reads, or its header is damaged"


def _oversized(file: ImageFile) -> OversizedImageError:
    return OversizedImageError(file.name, f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
