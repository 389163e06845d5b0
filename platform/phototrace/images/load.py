"""Decoding a file into an upright `Photo`."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from PIL import Image

from phototrace.images.colour import is_flat, to_8_bits, to_srgb
from phototrace.images.compression import read_compression, read_orientation
from phototrace.images.files import ImageFile
from phototrace.images.formats import OversizedImageError, UnreadableImageError, check_size, read_image
from phototrace.images.metadata import read_metadata
from phototrace.images.photo import TOO_LITTLE_DETAIL, Photo, Skipped
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent

__all__ = ["OversizedImageError", "UnreadableImageError", "load_photo", "load_photos", "try_load_photo"]

MIN_SIDE = 16
LONGEST_FITTED_SIDE = 32_000  # OpenCV cannot warp images past 32,767 pixels a side.
MAX_FRAMES_TRIED = 50
VIDEO_STEP = 10
CLIP_FORMATS = ("GIF", "PNG", "WEBP", "AVIF", "VIDEO")
MAX_CLIP_FRAMES = 18_000
MAX_CLIP_PIXELS = 10**10
QUARTER_TURNS = (5, 6, 7, 8)
TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_photo(file: ImageFile, max_side: int | None = None) -> Photo:
    """Decode a file. With `max_side` the pixels are shrunk to fit it, which is quicker and takes less memory.

    A long, thin image keeps up to `max_side` squared over two pixels, so that a panorama stays readable.
    """
    return read_image(file, lambda image, notes: _photo(file, image, max_side, notes))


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


def frame_limit(image: Image.Image) -> int:
    """How many of a clip's frames are read."""
    return min(MAX_CLIP_FRAMES, MAX_CLIP_PIXELS // (image.width * image.height))


def _photo(file: ImageFile, image: Image.Image, max_side: int | None, notes: list[str]) -> Photo:
    frames = getattr(image, "n_frames", 1)
    is_clip = image.format in CLIP_FORMATS and frames != 1
    for frame in _frames_to_try(image, frames):  # noqa: B007
        check_size(file, image)
        metadata, compression = read_metadata(image, notes), read_compression(file, image)
        rgb, size, frame_notes = decode_frame(file, image, max_side)
        if not (blank := is_flat(rgb)):
            break
    if frames > 1:
        notes.insert(0, f"frame {frame + 1} of {frames}")
    if is_clip and frames > frame_limit(image):
        notes.append(f"only the first {frame_limit(image):,} frames are read")
    notes += frame_notes + [TOO_LITTLE_DETAIL] * (blank or min(size) < MIN_SIDE)
    told = tuple(dict.fromkeys(notes))
    return Photo(file, file.sha256(), np.asarray(rgb), *size, image.format or "", metadata, told, compression, is_clip)


def _frames_to_try(image: Image.Image, frames: int) -> Iterator[int]:
    """Moves the image to each in turn."""
    first = image.tell()
    yield first
    step = VIDEO_STEP if image.format == "VIDEO" and not 0 < frames <= MAX_FRAMES_TRIED else 1
    for frame in range(0, frames or MAX_CLIP_FRAMES, step)[:MAX_FRAMES_TRIED]:
        if frame != first:
            try:
                image.seek(frame)
            except EOFError:
                return
            yield frame


def decode_frame(
    file: ImageFile, image: Image.Image, max_side: int | None
) -> tuple[Image.Image, tuple[int, int], list[str]]:
    """The upright RGB frame, its upright full size, and notes."""
    size = image.size
    deep_colour = image.mode == "RGB" and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
    if image.format != "HEIF":  # Its draft is the embedded thumbnail, which need not show the picture.
        image.draft(None, fitted_size(size, max_side))
    image.load()
    rgb, notes = to_srgb(image)
    if deep_colour and image.tell() == 0 and not image.has_transparency_data:
        rgb = _stretch_deep_colour(file, rgb, notes)
    # Pillow turns TIFF as it loads and HEIF as it opens; both then drop the tag, so this applies it once.
    orientation = read_orientation(image)
    if (fitted := fitted_size(size, max_side)) != rgb.size:
        rgb = Image.fromarray(cv2.resize(np.asarray(rgb), fitted, interpolation=cv2.INTER_AREA))
    return turned_upright(rgb, orientation), (size[1], size[0]) if orientation in QUARTER_TURNS else size, notes


def turned_upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(TO_UPRIGHT[orientation]) if orientation in TO_UPRIGHT else image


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
