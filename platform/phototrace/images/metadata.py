"""Reading capture time, camera and software from EXIF."""

from datetime import datetime

from PIL import Image
from PIL.ExifTags import IFD, Base

from phototrace.images.formats import DAMAGED_METADATA, DECODER_ERRORS
from phototrace.images.photo import Metadata
from phototrace.text import printable

MAX_TEXT = 200


def read_metadata(image: Image.Image, notes: list[str]) -> Metadata:
    try:
        return _summary(image.getexif())
    except DECODER_ERRORS:
        notes.append(DAMAGED_METADATA)
        return Metadata()


def _summary(exif: Image.Exif) -> Metadata:
    make, model = _text(exif.get(Base.Make)), _text(exif.get(Base.Model))
    camera = model if model.casefold().startswith(make.casefold()) else f"{make} {model}".strip()
    return Metadata(
        captured=_time(exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal)),
        modified=_time(exif.get(Base.DateTime)),
        camera=camera or None,
        software=_text(exif.get(Base.Software)) or None,
    )


def _text(value: object) -> str:
    return printable(value[:MAX_TEXT]).strip() if isinstance(value, str) else ""


def _time(value: object) -> datetime | None:
    try:
        return datetime.strptime(_text(value), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
