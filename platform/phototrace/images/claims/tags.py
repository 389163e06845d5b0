"""EXIF, IPTC, XMP and text chunks in full, as flat names and text."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from xml.etree.ElementTree import Element

from defusedxml import ElementTree
from PIL import ExifTags, Image, IptcImagePlugin

from phototrace.images.formats import DECODER_ERRORS
from phototrace.text import printable

type Tags = dict[str, dict[str, str]]
"""By group (`EXIF`, `IPTC`, `XMP`, `Text`), then by name. XMP's structures have names like `History[1].action`."""
type Pairs = Iterator[tuple[str, object]]

MAX_TAGS, MAX_LENGTH, MAX_SHOWN_BYTES = 2000, 20_000, 32
EMPTY_EXIF_BYTES = 32
IPTC_NAMES = {
    5: "ObjectName", 7: "EditStatus", 10: "Urgency", 15: "Category", 20: "SupplementalCategories", 25: "Keywords",
    40: "SpecialInstructions", 55: "DateCreated", 60: "TimeCreated", 62: "DigitalCreationDate",
    63: "DigitalCreationTime", 65: "OriginatingProgram", 70: "ProgramVersion", 80: "By-line", 85: "By-lineTitle",
    90: "City", 92: "Sub-location", 95: "Province-State", 100: "CountryCode", 101: "Country",
    103: "OriginalTransmissionReference", 105: "Headline", 110: "Credit", 115: "Source", 116: "CopyrightNotice",
    118: "Contact", 120: "Caption-Abstract", 122: "Writer-Editor",
}  # fmt: skip
RDF, XML = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}", "{http://www.w3.org/XML/1998/namespace}"
EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
EXTENDED_HEADER = len(EXTENDED_XMP) + 40  # Its id, the whole length, and this part's offset.
DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)
SHOWN_ELSEWHERE = (*DIRECTORIES, ExifTags.IFD.Interop, ExifTags.Base.XMLPacket, ExifTags.Base.IPTCNAA)


def read_tags(image: Image.Image, notes: list[str]) -> Tags:
    """Text comes first, since reading it finds the chunks that follow a PNG's pixels."""
    readers = {"Text": _text, "EXIF": _exif, "IPTC": _iptc, "XMP": _xmp}
    return {group: tags for group, read in readers.items() if (tags := _gather(group, read, image, notes))}


def read_xmp(image: Image.Image) -> dict[str, str]:
    return _gather("XMP", _xmp, image, [])


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        value = _decoded(value)
    elif isinstance(value, tuple | list):
        value = ", ".join(map(as_text, value[:MAX_TAGS]))
    text = str(value)
    if len(text) > MAX_LENGTH:  # A generator puts its settings after the prompt.
        text = f"{text[: MAX_LENGTH // 2]} … {text[-MAX_LENGTH // 2 :]}"
    return printable(text).strip()


def _gather(group: str, read: Callable[[Image.Image], Pairs], image: Image.Image, notes: list[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    try:
        pairs = read(image)
        for name, value in islice(pairs, MAX_TAGS):
            if text := as_text(value):
                name = printable(name[:200])
                tags[name] = text if tags.get(name, text) == text else as_text([tags[name], text])
        if next(pairs, None):
            notes.append(f"only the first {MAX_TAGS:,} of its {group} tags are shown")
    except DECODER_ERRORS:
        notes.append(f"its {group} metadata is damaged, and was read only as far as the damage")
    return tags


def _text(image: Image.Image) -> Pairs:
    chunks = getattr(image, "text", {})
    yield from ((name, text) for name, text in chunks.items() if name != "XML:com.adobe.xmp")
    if "comment" in image.info and "comment" not in chunks:
        yield "Comment", image.info["comment"]


def _exif(image: Image.Image) -> Pairs:
    exif = image.getexif()
    if not exif and len(image.info.get("exif", b"")) > EMPTY_EXIF_BYTES:
        raise ValueError("Pillow passed over it")
    for directory in (None, *DIRECTORIES):
        names = ExifTags.GPSTAGS if directory == ExifTags.IFD.GPSInfo else ExifTags.TAGS
        for tag, value in (exif.get_ifd(directory) if directory else exif).items():
            name = names.get(tag, f"0x{tag:04x}")
            if name.startswith("XP") and isinstance(value, bytes):
                value = value.decode("utf-16-le", "replace")
            if tag not in SHOWN_ELSEWHERE:
                yield name, value


def _iptc(image: Image.Image) -> Pairs:
    records = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    for (record, number), values in records.items():
        if record == 2 and number:
            for value in values if isinstance(values, list) else [values or b""]:
                yield IPTC_NAMES.get(number, f"2:{number}"), value


def _xmp(image: Image.Image) -> Pairs:
    parts = sorted(part for _, part in getattr(image, "applist", ()) if part.startswith(EXTENDED_XMP))
    for packet in (image.info.get("xmp"), b"".join(part[EXTENDED_HEADER:] for part in parts)):
        if packet:
            root = ElementTree.fromstring(packet.rstrip(b"\0 \n") if isinstance(packet, bytes) else packet)
            for descriptions in root.iter(f"{RDF}RDF"):
                yield from _flatten(descriptions, "")


def _flatten(element: Element, name: str) -> Pairs:
    for key, value in element.attrib.items():
        if key == f"{RDF}resource" or not key.startswith((RDF, XML)):
            yield _joined(name, key), value
    if (element.text or "").strip():
        yield name, element.text
    for number, child in enumerate(element, 1):
        numbered = child.tag == f"{RDF}li" and (len(element) > 1 or not (child.text or "").strip())
        yield from _flatten(child, f"{name}[{number}]" if numbered else _joined(name, child.tag))


def _joined(name: str, key: str) -> str:
    return name if key.startswith(RDF) else f"{name}.{key.rpartition('}')[2]}".lstrip(".")


def _decoded(value: bytes) -> str:
    """A comment starts with its character set. Other bytes are text if they look it."""
    if value.startswith(b"UNICODE\0"):
        big_endian = value[8::2].count(0) >= value[9::2].count(0)
        return value[8:].decode("utf-16-be" if big_endian else "utf-16-le", "replace")
    text = value.removeprefix(b"ASCII\0\0\0").strip(b"\0")
    if re.search(rb"[\0-\x08\x0e-\x1f]", text):
        return value.hex(" ") if len(value) <= MAX_SHOWN_BYTES else f"({len(value):,} bytes)"
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
