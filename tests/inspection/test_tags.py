import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from claims_support import SOURCE_TYPE, xmp
from phototrace.images import ImageFile
from phototrace.images.claims.read import read_claims
from phototrace.images.claims.tags import EXTENDED_XMP, MAX_TAGS
from support import encoded, sample

PICTURE = sample("coffee").resize((60, 40))
PARAMETERS = "a cup\nSteps: 20, Sampler: Euler a, CFG scale: 7, Seed: 1"
HISTORY = """<a:History><rdf:Seq><rdf:li a:action="saved" a:softwareAgent="Photoshop"/>
<rdf:li rdf:parseType="Resource"><a:action>converted</a:action></rdf:li></rdf:Seq></a:History>"""
ANCESTORS = "<a:DocumentAncestors><rdf:Bag>{}</rdf:Bag></a:DocumentAncestors>"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def claims(content):
    return read_claims(ImageFile("file", bytes(content)))


def with_segment(jpeg, marker, content):
    return jpeg[:2] + struct.pack(">HH", marker, len(content) + 2) + content + jpeg[2:]


def with_text(**chunks):
    text = PngImagePlugin.PngInfo()
    for name, value in chunks.items():
        text.add_text(name, value)
    return encoded(PICTURE, "PNG", pnginfo=text)


def with_comment(comment, file_format="JPEG"):
    (exif := Image.Exif()).get_ifd(IFD.Exif)[Base.UserComment] = comment
    exif[Base.Make] = "Acme"
    return encoded(PICTURE, file_format, exif=exif.tobytes())


def everything():
    exif = Image.Exif()
    exif[Base.Model] = "One"
    position = {GPS.GPSLatitude: (33, 51, 36), GPS.GPSLongitude: (151, 12, 0)}
    exif.get_ifd(IFD.GPSInfo).update(position | {GPS.GPSLatitudeRef: "S", GPS.GPSLongitudeRef: "E"})
    jpeg = encoded(PICTURE, exif=exif.tobytes(), xmp=xmp('a:CreatorTool="Photoshop"', HISTORY))
    city = b"\x1c\x02\x5a\x00\x07" + "Zürich".encode()
    jpeg = with_segment(jpeg, 0xFFED, b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(city)) + city)
    extended = xmp(body=ANCESTORS.format("<rdf:li>did:1</rdf:li><rdf:li>did:2</rdf:li>"))
    for at in (0, 100):
        header = EXTENDED_XMP + b"0" * 32 + struct.pack(">II", len(extended), at)
        jpeg = with_segment(jpeg, 0xFFE1, header + (extended[100:] if at else extended[:100]))
    return jpeg


EVERYTHING = everything()


def test_exif_iptc_and_xmp_are_read_together():
    found = claims(EVERYTHING)
    assert found.highlights == {
        "camera": ("One",),
        "place": ("Zürich", "-33.860000, 151.200000"),
        "software": ("Photoshop",),
        "history": ("saved, Photoshop", "converted"),
        "ancestors": ("did:1", "did:2"),
    }
    assert (list(found.tags), found.generated, found.notes) == (["EXIF", "IPTC", "XMP"], False, ())


@pytest.mark.parametrize(
    ("content", "generated"),
    [
        (with_text(parameters=PARAMETERS), True),
        (with_text(parameters="word " * 9000 + PARAMETERS), True),
        (with_text(prompt='{"3": {"class_type": "KSampler"}}'), True),
        (with_comment(b"UNICODE\0" + PARAMETERS.encode("utf-16-be")), True),
        (with_comment(b"UNICODE\0" + PARAMETERS.encode("utf-16-le"), "WEBP"), True),
        (encoded(PICTURE, xmp=xmp(f'a:DigitalSourceType="{SOURCE_TYPE}trainedAlgorithmicMedia"')), True),
        (
            encoded(PICTURE, xmp=xmp(body=f'<a:DigitalSourceType rdf:resource="{SOURCE_TYPE}compositeSynthetic"/>')),
            True,
        ),
        (encoded(PICTURE, xmp=xmp(f'a:DigitalSourceType="{SOURCE_TYPE}digitalCapture"')), False),
        (with_text(parameters="Steps: 20, up the hill", prompt="smile"), False),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_signs_of_generation(content, generated):
    assert claims(content).generated is generated


@pytest.mark.parametrize(
    "packet",
    [
        b"<x:xmpmeta",
        b'<!DOCTYPE a [<!ENTITY b "bbbb"><!ENTITY c "&b;&b;&b;">]><a>&c;</a>',
        xmp(body="<a:b>" * 3000 + "</a:b>" * 3000),
        xmp(body=ANCESTORS.format("<rdf:li>1</rdf:li>" * (MAX_TAGS + 1))),
    ],
    ids=["cut", "entities", "deep", "long"],
)
def test_bad_xmp_gives_a_note(packet):
    [note] = claims(encoded(PICTURE, xmp=packet)).notes
    assert "XMP" in note


def test_damaged_exif_gives_a_note():
    [note] = claims(EVERYTHING.replace(b"Exif\0\0MM", b"Exif\0\0??")).notes
    assert "EXIF" in note


@given(st.lists(st.tuples(st.integers(0, EVERYTHING.index(b"\xff\xdb")), st.integers(0, 254)), max_size=12))
def test_damaged_tags_stay_plain_text(damage):
    content = bytearray(EVERYTHING)
    headers = {at + step for at, byte in enumerate(content) if byte == 0xFF for step in range(4)}
    for at, value in damage:
        content[at] = content[at] if at in headers else value
    found = claims(content)
    assert all(text.isprintable() for tags in found.tags.values() for pair in tags.items() for text in pair)
    assert found.model_dump_json()
