"""Camera raw and JPEG XL, which Pillow does not read, made to look like the images that it does."""

import io
import struct
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base

RAW_STARTS = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM", b"II\x1a\0\0\0HEAPCCDR")
TIFF_STARTS = (b"II*\0", b"MM\0*")
JPEG_XL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
COLOUR_FILTER_ARRAY = 32803
MAX_METADATA_BYTES = 32 << 20


class DecodedImage(ImageFile.ImageFile):
    """Its header is read on opening, and another library decodes it, upright, when the pixels are first wanted."""

    lossy = False
    _stale = True

    def _decode(self) -> Image.Image:
        raise NotImplementedError

    def load(self) -> Image.core.PixelAccess | None:
        if self._stale:
            decoded = self._decode()
            self.im, self._size, self._mode, self._stale = decoded.im, decoded.size, decoded.mode, False
        return Image.Image.load(self)


class RawImage(DecodedImage):
    format = "RAW"
    _half_size = False

    def _open(self) -> None:
        import rawpy

        assert self.fp
        self._raw, content = rawpy.RawPy(), self.fp.read()
        try:
            self._raw.open_buffer(io.BytesIO(content))
        except rawpy.LibRawError as error:
            raise ValueError("a camera raw file that LibRaw cannot read") from error
        sizes = self._raw.sizes
        self._size = (sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)
        self._mode = "RGB"
        if content.startswith(TIFF_STARTS):
            self.info["exif"] = content
        elif (preview := self.preview()) and preview.startswith(b"\xff\xd8"):
            self.info["exif"] = Image.open(io.BytesIO(preview)).info.get("exif", b"")

    def preview(self) -> bytes | None:
        """The camera's own rendering, as an image file."""
        import rawpy

        try:
            thumbnail = self._raw.extract_thumb().data
        except rawpy.LibRawError:
            return None
        if isinstance(thumbnail, bytes):
            return thumbnail
        Image.fromarray(thumbnail.squeeze()).save(content := io.BytesIO(), "BMP")
        return content.getvalue()

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> None:
        self._half_size = size is not None and 2 * size[0] <= self.width

    def _decode(self) -> Image.Image:
        import rawpy

        try:
            return Image.fromarray(self._raw.postprocess(use_camera_wb=True, half_size=self._half_size).squeeze())
        except rawpy.LibRawError as error:
            raise ValueError("a camera raw file that LibRaw cannot develop") from error


class JpegXlImage(DecodedImage):
    format = "JXL"

    def _open(self) -> None:
        import imagecodecs

        assert self.fp
        self._content = self.fp.read()
        header, boxes = imagecodecs.jpegxl_info(self._content), _boxes(self._content)
        height, width = header["shape"][header["frames"] > 1 :][:2]
        self._size, self._mode = (width, height), "RGB"
        self.lossy = header["xyb"] or b"jbrd" in boxes  # The second is a JPEG, repacked.
        self.info = {
            "icc_profile": header["iccprofile"],
            "exif": boxes.get(b"Exif", b"")[4:],
            "xmp": boxes.get(b"xml ", b""),
        }

    def _decode(self) -> Image.Image:
        import imagecodecs

        values = imagecodecs.jpegxl_decode(self._content, index=0)
        full = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1
        if values.dtype == np.uint16:
            full = 2 ** imagecodecs.jpegxl_info(self._content)["bitspersample"] - 1
        if values.dtype != np.uint8:
            values = np.rint(np.clip(values.astype(np.float32) / full, 0, 1) * 255).astype(np.uint8)
        return Image.fromarray(values)


def is_raw(start: bytes, stream: BinaryIO) -> bool:
    """Most raw files are TIFFs whose first picture is only a thumbnail."""
    if start.startswith(RAW_STARTS) or start[4:11] == b"ftypcrx":
        return True
    if not start.startswith(TIFF_STARTS):
        return False
    stream.seek(0)
    (tags := Image.Exif()).load_from_fp(stream)
    main_picture_elsewhere = Base.SubIFDs in tags and tags.get(Base.NewSubfileType, 1) == 1
    return (
        start[8:10] == b"CR"
        or Base.DNGVersion in tags
        or tags.get(Base.PhotometricInterpretation) == COLOUR_FILTER_ARRAY
        or (Base.Make in tags and main_picture_elsewhere)
    )


def _boxes(content: bytes) -> dict[bytes, bytes]:
    """The boxes of a JPEG XL container, by type."""
    import imagecodecs

    boxes, at = {}, 0 if content.startswith(JPEG_XL_STARTS[1]) else len(content)
    while at + 8 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        end = at + size if size >= 8 else len(content)
        body, at = content[at + 8 : end], end
        if kind == b"brob" and body[:4] in (b"Exif", b"xml ") and body[:4] not in boxes:
            try:
                kind, body = body[:4], bytes(imagecodecs.brotli_decode(body[4:], out=MAX_METADATA_BYTES))
            except RuntimeError:
                kind, body = body[:4], b""
        boxes[kind] = body
    return boxes
