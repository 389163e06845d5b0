"""The small pictures that a file holds of itself. An editor may leave them as they were."""

import io
from collections.abc import Iterator
from contextlib import suppress

import pillow_heif
from PIL import Image
from PIL.ExifTags import IFD, Base

from phototrace.images.compression import read_orientation
from phototrace.images.decoders import RawImage
from phototrace.images.files import ImageFile
from phototrace.images.formats import DECODER_ERRORS, read_image

PHOTOSHOP_THUMBNAIL, PHOTOSHOP_HEADER = 0x040C, 28
MPO_ENTRIES = 0xB002
MAX_PREVIEW_PIXELS = 50_000_000


def read_previews(file: ImageFile) -> tuple[int, list[ImageFile]]:
    """The EXIF turn that the picture gets, which they need too; and each of them, named for where it lies."""
    return read_image(file, lambda image, _: (read_orientation(image), list(_previews(file, image))))


def _previews(file: ImageFile, image: Image.Image) -> Iterator[ImageFile]:
    readers = {
        "EXIF thumbnail": lambda: _in_exif(image),
        "Photoshop thumbnail": lambda: image.info["photoshop"][PHOTOSHOP_THUMBNAIL][PHOTOSHOP_HEADER:],
        "camera's preview": lambda: isinstance(image, RawImage) and image.preview(),
        "HEIF thumbnail": lambda: image.format == "HEIF" and _in_heif(file),
        "large preview": lambda: image.format == "MPO" and _in_mpo(file, image),
    }
    for name, read in readers.items():
        with suppress(*DECODER_ERRORS):
            if content := read():
                yield ImageFile(name, bytes(content))


def _in_exif(image: Image.Image) -> bytes | None:
    if isinstance(image, RawImage):
        return None
    directory = image.getexif().get_ifd(IFD.IFD1)
    start = directory[Base.JpegIFOffset]
    return image.info["exif"].removeprefix(b"Exif\0\0")[start : start + directory[Base.JpegIFByteCount]]


def _in_heif(file: ImageFile) -> bytes | None:
    heif = pillow_heif.open_heif(file.read())
    thumbnail = heif[heif.primary_index].get_thumbnail(0)
    if thumbnail.size[0] * thumbnail.size[1] > MAX_PREVIEW_PIXELS:
        return None
    thumbnail.to_pillow().save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def _in_mpo(file: ImageFile, image: Image.Image) -> bytes | None:
    """An MPO's other pictures may instead be the second eye of a stereo pair, or a depth map."""
    for frame, entry in enumerate(image.mpinfo[MPO_ENTRIES]):  # type: ignore[attr-defined]
        if entry["Attribute"]["MPType"].startswith("Large Thumbnail"):
            image.seek(frame)
            return file.read()[image.offset :][: entry["Size"]]  # type: ignore[attr-defined]
    return None
