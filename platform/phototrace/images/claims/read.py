"""All of a file's claims, with the tags that an analyst looks for first picked out."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, computed_field

from phototrace.images.claims.credentials import Credentials, read_credentials
from phototrace.images.claims.generation import signs_of_generation
from phototrace.images.claims.tags import Tags, read_tags
from phototrace.images.files import ImageFile
from phototrace.images.formats import read_image

HIGHLIGHTS = {
    "camera": "Make|Model|LensModel|Lens|BodySerialNumber|SerialNumber",
    "taken": "DateTimeOriginal|DateCreated",
    "saved": "DateTime|ModifyDate",
    "place": "Sub-location|Location|City|Province-State|State|Country",
    "software": "Software|CreatorTool|OriginatingProgram",
    "author": r"Artist|By-line|creator(\[\d+\])?|Credit",
    "caption": r"ImageDescription|Caption-Abstract|Headline|description(\[\d+\])?",
    "ancestors": r"DerivedFrom\.(document|instance)ID|Ingredients\[\d+\]\.documentID|DocumentAncestors(\[\d+\])?",
}
STEP_PARTS = ("when", "action", "softwareAgent", "parameters")


class Claims(BaseModel, frozen=True):
    generation: tuple[str, ...] = ()
    """Each place where the file says that it was generated, in words."""
    credentials: Credentials = Credentials()
    highlights: dict[str, tuple[str, ...]] = {}
    """Camera, times, place, software, author, caption, history and ancestors, where stated."""
    tags: Tags = {}
    notes: tuple[str, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def generated(self) -> bool:
        """False means only that the file does not say so."""
        return bool(self.generation)


def read_claims(file: ImageFile, trust_list: str | None = None) -> Claims:
    tags, notes = read_image(file, lambda image, notes: (read_tags(image, notes), notes))
    credentials = read_credentials(file, trust_list)
    return Claims(
        generation=signs_of_generation(tags, credentials),
        credentials=credentials,
        highlights=_highlights(tags),
        tags=tags,
        notes=tuple(notes),
    )


def _highlights(tags: Tags) -> dict[str, tuple[str, ...]]:
    pairs = [pair for named in tags.values() for pair in named.items()]
    found = {
        topic: [value for name, value in pairs if re.fullmatch(names, name)] for topic, names in HIGHLIGHTS.items()
    }
    found["place"] += _position(tags.get("EXIF", {}))
    found["history"] = list(_history(tags.get("XMP", {})))
    return {topic: tuple(dict.fromkeys(values)) for topic, values in found.items() if values}


def _position(exif: dict[str, str]) -> list[str]:
    """Decimal degrees, as maps take them."""
    try:
        degrees = [
            sum(float(part) / 60**at for at, part in enumerate(exif[name].split(",")[:3]))
            * (-1 if exif[f"{name}Ref"] in ("S", "W") else 1)
            for name in ("GPSLatitude", "GPSLongitude")
        ]
    except KeyError, ValueError:
        return []
    return ["{:.6f}, {:.6f}".format(*degrees)] if all(abs(one) <= 180 for one in degrees) else []


def _history(xmp: dict[str, str]) -> Iterator[str]:
    """The steps that Photoshop and its like record."""
    for step in (name.removesuffix("action") for name in xmp if re.fullmatch(r"History\[\d+\]\.action", name)):
        yield ", ".join(xmp[step + part] for part in STEP_PARTS if step + part in xmp)
    if "History" in xmp:
        yield xmp["History"]
