"""Decoding a file, whatever its name says, into an upright `Photo`."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base

from phototrace.errors import InputError, LimitError
from phototrace.images.colour import is_flat, to_8_bits, to_srgb
from phototrace.images.compression import read_compression
from phototrace.images.files import ImageFile
from phototrace.images.metadata import read_metadata
from phototrace.images.photo import TOO_LITTLE_DETAIL, Photo, Skipped
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")  # Pillow's JPEG reader also opens MPO.
MAX_PIXELS = 300_000_000
MIN_SIDE = 16
LONGEST_FITTED_SIDE = 32_000  # OpenCV cannot warp images past 32,767 pixels a side.
MAX_FRAMES_TRIED = 50
QUARTER_TURNS = (5, 6, 7, 8)
DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, TypeError, struct.error)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit lies below today's phone photos.


class UnreadableImageError(InputError):
    def __init__(self, file: str, reason: str) -> None:
        super().__init__(file, reason)
        self.file, self.reason = file, reason

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


class OversizedImageError(UnreadableImageError, LimitError):
    pass


def load_photo(file: ImageFile, max_side: int | None = None) -> Photo:
    """Decode a file. With `max_side` the pixels are shrunk to fit it, which is quicker and takes less memory.

    A long, thin image keeps up to `max_side` squared over two pixels, so that a panorama stays readable.
    """
    with _opened(file) as (image, start):
        frames = getattr(image, "n_frames", 1)
        first = image.tell()
        for frame in (first, *(n for n in range(min(frames, MAX_FRAMES_TRIED)) if n != first)):
            image.seek(frame)
            _check_size(file, image)
            exif = image.getexif()
            metadata, compression = read_metadata(exif), read_compression(image, start, exif.get(Base.Orientation))
            rgb, size, notes = _decode_frame(file, image, max_side)
            if not (blank := is_flat(rgb)):
                break
        if frames > 1:
            notes.insert(0, f"frame {frame + 1} of {frames}")
        if blank or min(size) < MIN_SIDE:
            notes.append(TOO_LITTLE_DETAIL)
        pixels = np.asarray(rgb)
        return Photo(file, file.sha256(), pixels, *size, image.format or "", metadata, tuple(notes), compression)


def try_load_photo(file: ImageFile, max_side: int | None = None) -> Photo | Skipped:
    try:
        return load_photo(file, max_side)
    except UnreadableImageError as error:
        return Skipped(file=error.file, reason=error.reason)


def load_photos(
    files: Sequence[ImageFile], max_side: int | None = None, progress: Progress = silent
) -> tuple[list[Photo], list[Skipped]]:
    loaded = map_threads(lambda file: try_load_photo(file, max_side), files, "Reading images", progress)
    return [one for one in loaded if isinstance(one, Photo)], [one for one in loaded if isinstance(one, Skipped)]


def check_header(file: ImageFile) -> int:
    """The file's pixel count, read without decoding. Raises as `load_photo` does for a foreign or oversized file."""
    with _opened(file) as (image, _):
        return image.width * image.height


@contextmanager
def _opened(file: ImageFile) -> Iterator[tuple[Image.Image, bytes]]:
    """The image with its header read, and the file's first bytes."""
    try:
        stream = file.open()
    except OSError as error:
        raise UnreadableImageError(file.name, f"cannot be opened: {error.strerror}") from error
    with stream:
        start = stream.read(64)
        try:
            image = Image.open(stream, formats=FORMATS)
            _check_size(file, image)
            yield image, start
        except UnidentifiedImageError as error:
            raise UnreadableImageError(file.name, _why_foreign(start)) from error
        except Image.DecompressionBombError as error:
            raise _oversized(file) from error
        except DECODER_ERRORS as error:
            raise UnreadableImageError(file.name, f"truncated or damaged ({str(error).strip()})") from error


def _why_foreign(start: bytes) -> str:
    if not start:
        return "empty file"
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "a web page, not an image"
    return "not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, GIF or BMP image, or its header is damaged"


def _check_size(file: ImageFile, image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _oversized(file)


def _oversized(file: ImageFile) -> OversizedImageError:
    return OversizedImageError(file.name, f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")


def _decode_frame(
    file: ImageFile, image: Image.Image, max_side: int | None
) -> tuple[Image.Image, tuple[int, int], list[str]]:
    """The upright RGB frame, its upright full size, and notes."""
    size = image.size
    deep_colour = image.mode == "RGB" and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
    image.draft(None, fitted_size(size, max_side))
    image.load()
    rgb, notes = to_srgb(image)
    if deep_colour and image.tell() == 0 and not image.has_transparency_data:
        rgb = _stretch_deep_colour(file, rgb, notes)
    # Pillow turns TIFF as it loads and HEIF as it opens; both then drop the tag, so this applies it once.
    orientation = image.getexif().get(Base.Orientation)
    if (fitted := fitted_size(size, max_side)) != rgb.size:
        rgb = Image.fromarray(cv2.resize(np.asarray(rgb), fitted, interpolation=cv2.INTER_AREA))
    if orientation:
        rgb.getexif()[Base.Orientation] = orientation
        rgb = ImageOps.exif_transpose(rgb)
    return rgb, (size[1], size[0]) if orientation in QUARTER_TURNS else size, notes


def _stretch_deep_colour(file: ImageFile, rgb: Image.Image, notes: list[str]) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which loses a narrow range; OpenCV keeps both."""
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.dtype != np.uint16 or values.shape != (rgb.height, rgb.width, 3):
        return rgb
    stretched: list[str] = []
    pixels = to_8_bits(values[..., ::-1], stretched)
    notes += stretched
    return Image.fromarray(pixels) if stretched else rgb


def fitted_size(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    if max_side is None:
        return size
    width, height = size
    shrink = min(
        1.0, LONGEST_FITTED_SIDE / max(size), max(max_side / max(size), max_side / (2 * width * height) ** 0.5)
    )
    return max(1, round(width * shrink)), max(1, round(height * shrink))
