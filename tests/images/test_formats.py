import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ExifTags import IFD, Base

from phototrace.images import ImageFile, Skipped, check_header, is_image, load_photo, try_load_photo
from phototrace.provenance.copies import split_copies
from support import encoded, sample

PICTURE = sample("coffee").resize((120, 80))
PIXELS = np.asarray(PICTURE)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def read(content, max_side=None, name="file"):
    return load_photo(ImageFile(name, bytes(content)), max_side)


def error(photo, expected=PIXELS):
    return np.abs(photo.pixels.astype(int) - expected).mean()


def camera_exif(**tags):
    exif = Image.Exif()
    exif.update({Base.Make: "Acme", Base.Model: "One"} | {Base[name]: value for name, value in tags.items()})
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2020:05:06 07:08:09"
    return exif


def dng(orientation=1):
    """Laid out as cameras do: a thumbnail first, and the sensor's values in a directory below it."""
    light = (np.asarray(PICTURE.resize((480, 320))) / 255) ** 2.2
    rows, columns = np.indices(light.shape[:2])
    mosaic = (light[rows, columns, rows % 2 + columns % 2] * 65535).astype(np.uint16)
    camera = [(271, "s", 0, "Acme"), (272, "s", 0, "One"), (274, "H", 1, orientation), (50706, "B", 4, (1, 4, 0, 0))]
    camera.append((50728, "2I", 3, (1,) * 6))  # White is as the sensor saw it.
    with tifffile.TiffWriter(content := io.BytesIO()) as tiff:
        tiff.write(PIXELS, subfiletype=1, subifds=1, extratags=camera)
        tiff.write(mosaic, photometric="cfa", extratags=[(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))])
    return content.getvalue()


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1)])
def test_camera_raw_is_developed_and_not_read_as_its_thumbnail(orientation, turns):
    photo, upright = read(dng(orientation), 120), np.rot90(PIXELS, turns)
    assert (photo.format, photo.height, photo.width) == ("RAW", 4 * upright.shape[0], 4 * upright.shape[1])
    assert np.corrcoef(photo.pixels.ravel(), upright.ravel())[0, 1] > 0.95
    assert (photo.metadata.camera, photo.compression.lossy) == ("Acme One", False)


def test_a_cut_raw_file_is_skipped_and_a_tiff_from_a_camera_is_no_raw_file():
    assert isinstance(try_load_photo(ImageFile("cut.dng", dng()[:60_000])), Skipped)
    assert read(encoded(PICTURE, "TIFF", exif=camera_exif())).format == "TIFF"


def test_real_raw_and_jpeg_xl_files(shared):
    raw = read((shared / "data/formats/modern/colorchart.dng").read_bytes(), 300)
    assert raw.width > 1000 and raw.has_detail
    jxl, jpeg = (shared / "data/formats" / name for name in ("derived/landscape.jxl", "orientation/Landscape_1.jpg"))
    assert error(read(jxl.read_bytes(), 300), read(jpeg.read_bytes(), 300).pixels) < 3


@pytest.mark.parametrize(
    "values",
    [PIXELS, PIXELS.astype(np.uint16) * 257, PIXELS.astype(np.float32) / 255, np.stack([PIXELS, PIXELS[::-1]])],
    ids=["8 bits", "16 bits", "floats", "two frames"],
)
def test_jpeg_xl_is_read(values):
    photo = read(imagecodecs.jpegxl_encode(values, lossless=True, transfer=13))
    assert (photo.format, photo.width, photo.height, photo.compression.lossy) == ("JXL", 120, 80, False)
    assert error(photo) < 1


def test_a_jpeg_repacked_as_jpeg_xl_keeps_its_turn_and_its_metadata():
    jpeg = encoded(PICTURE.transpose(Image.Transpose.ROTATE_90), exif=camera_exif(Orientation=6))
    photo = read(imagecodecs.jpegxl_encode_jpeg(jpeg))
    assert (photo.width, photo.height, photo.metadata.camera, photo.compression.lossy) == (120, 80, "Acme One", True)
    assert error(photo) < 6


def test_a_heic_is_never_read_from_its_thumbnail():
    content = encoded(sample("coffee"), "HEIF", thumbnails=[128])
    whole = np.asarray(Image.fromarray(read(content).pixels).resize((120, 80), Image.Resampling.BOX))
    assert error(read(content, 120), whole) < 0.6


@pytest.mark.parametrize(
    ("file_format", "options", "lossy"),
    [
        ("WEBP", {"lossless": True, "icc_profile": PROFILE}, False),
        ("WEBP", {"icc_profile": PROFILE}, True),
        ("WEBP", {"lossless": True, "save_all": True, "append_images": [PICTURE.rotate(9)]}, False),
        ("WEBP", {"save_all": True, "append_images": [PICTURE.rotate(9)]}, True),
        ("TIFF", {"compression": "jpeg"}, True),
        ("TIFF", {"compression": "tiff_lzw"}, False),
        ("HEIF", {"quality": -1, "chroma": 444, "matrix_coefficients": 0}, False),
        ("HEIF", {}, True),
        ("AVIF", {}, True),
    ],
)
def test_lossy_is_told_from_lossless(file_format, options, lossy):
    assert read(encoded(PICTURE.copy(), file_format, **options)).compression.lossy is lossy


WITH_EXIF = {kind: encoded(PICTURE, kind, exif=camera_exif()) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF")}


@pytest.mark.parametrize("file_format", WITH_EXIF)
@given(st.lists(st.tuples(st.integers(0, 80), st.integers(0, 255)), min_size=1, max_size=6))
def test_damaged_exif_never_costs_the_picture(file_format, damage):
    content = bytearray(WITH_EXIF[file_format])
    start = content.index(b"MM\0*")
    for at, value in damage:
        content[start + at] = value
    assert check_header(ImageFile("file", bytes(content))) == 120 * 80
    assert error(read(content)) < 6


def test_a_jpeg_that_pillow_refuses_over_its_metadata_is_read():
    cut_short = b"\xff\xed\0\x16Photoshop 3.0\x008BIM\x04\x04"
    photo = read(WITH_EXIF["JPEG"][:2] + cut_short + WITH_EXIF["JPEG"][2:])
    assert error(photo) < 6 and "metadata" in photo.notes[0]


@pytest.mark.parametrize(("megabytes", "noted"), [(3, False), (40, True)])
def test_large_xmp_never_costs_the_picture(megabytes, noted):
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", " " * (megabytes << 20), zip=True)
    photo = read(encoded(PICTURE, "PNG", pnginfo=text))
    assert error(photo) == 0
    assert any("metadata" in note for note in photo.notes) is noted


def test_decoders_print_nothing_of_their_own(tmp_path):
    huge = bytearray(encoded(PICTURE, "PNG"))
    huge[16:24] = struct.pack(">II", 20_000, 20_000)
    huge[29:33] = struct.pack(">I", zlib.crc32(huge[12:29]))
    (tmp_path / "huge.png").write_bytes(huge)
    (tmp_path / "cut.mp4").write_bytes(b"\0\0\0\x10ftypisom" + bytes(900))
    (tmp_path / "exif.jpg").write_bytes(encoded(PICTURE, exif=camera_exif().tobytes()[:30]))
    program = "from phototrace.images import *; print(load_photos(find_images('.'))[1])"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "300 megapixels" in done.stdout and "no video in it" in done.stdout and "exif.jpg" not in done.stdout
    assert done.stderr == ""


def test_notes_beside_the_photos_are_not_images():
    assert is_image(ImageFile("notes.txt", WITH_EXIF["JPEG"]))
    assert not is_image(ImageFile("photo.jpg", b"some notes"))


def test_metadata_does_not_decide_between_pixel_identical_files():
    for day in range(1, 9):
        dated = encoded(PICTURE, exif=camera_exif(DateTime=f"2020:01:0{day} 00:00:00"))
        _, [link] = split_copies([read(dated, name="a.jpg"), read(WITH_EXIF["JPEG"], name="b.jpg")])
        assert link.ends == (0, 1)
