import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD, Base

from phototrace.errors import LimitError
from phototrace.images import ImageFile, Skipped, check_header, load_photo, try_load_photo
from support import encoded, sample

UPRIGHT = sample("coffee").resize((120, 80))
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def read(image, file_format, max_side=None, **options):
    return load_photo(ImageFile("misnamed.txt", encoded(image, file_format, **options)), max_side)


def error(photo, expected=UPRIGHT):
    return np.abs(photo.pixels.astype(int) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP"])
def test_the_format_comes_from_the_content(file_format):
    photo = read(UPRIGHT, file_format)
    assert photo.format == file_format
    assert error(photo) < 6


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_exif_rotation_is_applied_once(file_format, orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    photo = read(UPRIGHT.transpose(STORED_AS[orientation]), file_format, exif=exif)
    assert (photo.width, photo.height) == UPRIGHT.size
    assert error(photo) < 6


def test_a_shrunk_rotated_photo_keeps_its_upright_full_size():
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    photo = read(sample("coffee").transpose(STORED_AS[6]), "JPEG", max_side=150, exif=exif)
    assert (photo.width, photo.height, photo.pixels.shape, photo.scale) == (600, 400, (100, 150, 3), 4)


def test_a_phone_heic_is_upright_once(shared):
    photo = load_photo(ImageFile("arrow", shared / "data/formats/orientation/arrow.heic"), 200)
    assert (photo.format, photo.width, photo.height) == ("HEIF", 3024, 4032)


@pytest.mark.parametrize(("mode", "file_format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG")])
def test_other_colour_modes_give_the_same_picture(mode, file_format):
    assert error(read(UPRIGHT.convert(mode, palette=Image.Palette.ADAPTIVE), file_format)) < 6


def test_lab_gives_the_same_picture():
    to_lab = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")
    assert error(read(to_lab.apply(UPRIGHT), "TIFF")) < 3


def test_an_embedded_profile_is_used():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert error(read(UPRIGHT, "PNG", icc_profile=profile)) < 1
    assert error(read(UPRIGHT, "PNG", icc_profile=b"damaged")) == 0


@pytest.mark.parametrize(("step", "floor"), [(257, 0), (2, 300)], ids=["full range", "narrow range"])
def test_sixteen_bits_are_never_flat(step, floor):
    grey = np.asarray(UPRIGHT.convert("L"))
    photo = read(Image.fromarray(grey.astype(np.uint16) * step + floor), "PNG")
    assert np.corrcoef(photo.pixels[..., 0].ravel(), grey.ravel())[0, 1] > 0.999
    assert photo.pixels.std() > 0.9 * grey.std()


def test_colour_hidden_under_transparency_is_ignored():
    def with_hidden(colour):
        image = UPRIGHT.convert("RGBA")
        image.paste((*colour, 0), (0, 0, 40, 40))
        return read(image, "PNG")

    red, blue = with_hidden((255, 0, 0)), with_hidden((0, 0, 255))
    assert np.array_equal(red.pixels, blue.pixels)
    assert any("white" in note for note in red.notes)


@pytest.mark.parametrize("ink", ["black", "white"])
def test_a_picture_held_only_in_alpha_shows(ink):
    image, grey = Image.new("RGB", UPRIGHT.size, ink), UPRIGHT.convert("L")
    image.putalpha(ImageOps.invert(grey) if ink == "black" else grey)
    assert error(read(image, "PNG"), grey) < 1


@pytest.mark.parametrize("file_format", ["GIF", "TIFF", "WEBP", "PNG", "MPO"])
def test_a_blank_first_frame_is_passed_over(file_format):
    photo = read(Image.new("RGB", UPRIGHT.size), file_format, save_all=True, append_images=[UPRIGHT.copy()])
    assert "frame 2 of 2" in photo.notes
    assert error(photo) < 8


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty file"),
        (b"<!DOCTYPE html><p>Not found", "a web page"),
        (b"some notes", "not a JPEG"),
        *((encoded(UPRIGHT, kind)[:-700], "damaged") for kind in ("JPEG", "PNG", "WEBP", "GIF", "BMP", "AVIF")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_reason(content, reason):
    skipped = try_load_photo(ImageFile("broken.jpg", content))
    assert isinstance(skipped, Skipped)
    assert skipped.file == "broken.jpg"
    assert reason in skipped.reason


@pytest.mark.parametrize(
    "image", [UPRIGHT.resize((1, 1)), UPRIGHT.resize((900, 1)), Image.new("RGB", (99, 99), "blue")]
)
def test_tiny_and_flat_images_have_too_little_detail(image):
    assert "too little detail" in read(image, "PNG").notes


def png_claiming(width, height):
    content = bytearray(encoded(UPRIGHT, "PNG"))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return ImageFile("large.png", bytes(content))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_pixel_limit_lies_above_phone_photos_and_is_read_from_the_header():
    assert check_header(png_claiming(16320, 12240)) == 16320 * 12240
    for side in (18_000, 60_000):
        with pytest.raises(LimitError, match="300 megapixels"):
            check_header(png_claiming(side, side))


def test_metadata_is_read_as_text():
    exif = Image.Exif()
    exif.update({Base.Make: "Acme", Base.Model: "Acme One\x00", Base.Software: "GIMP"})
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2020:05:06 07:08:09"
    metadata = read(UPRIGHT, "JPEG", exif=exif).metadata
    assert (metadata.camera, metadata.software, str(metadata.captured)) == ("Acme One", "GIMP", "2020-05-06 07:08:09")


@pytest.mark.parametrize("quality", [40, 75, 95])
def test_jpeg_quality_is_read_from_the_tables(quality):
    assert read(UPRIGHT, "JPEG", quality=quality).compression.quality == pytest.approx(quality, abs=1)
