"""Video, through the FFmpeg inside OpenCV, made to look like an animation."""

import io
import os
import threading
from typing import IO

import cv2
from PIL import Image

from phototrace.images.decoders import DecodedImage

MOVIE_BOXES = (b"ftyp", b"moov", b"mdat", b"wide")
STILL_BRANDS = (b"avif", b"avis", b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# FFmpeg would follow a playlist to other files and addresses. It gets three containers and no protocol.
FFMPEG_SETTINGS = {
    "OPENCV_FFMPEG_CAPTURE_OPTIONS": "format_whitelist;mov,matroska,avi|protocol_whitelist;none",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}
_opening = threading.Lock()


def is_video(start: bytes) -> bool:
    movie = start[4:8] in MOVIE_BOXES and start[8:12] not in STILL_BRANDS
    return movie or start.startswith(b"\x1a\x45\xdf\xa3") or (start[:4], start[8:12]) == (b"RIFF", b"AVI ")


class VideoImage(DecodedImage):
    """Seeks forward only. `n_frames` is what the container states, or 0."""

    format = "VIDEO"
    lossy = True
    is_animated = True
    _frame = -1

    def _open(self) -> None:
        assert self.fp
        self._reader = _Reader(self.fp)  # Kept here: OpenCV crashes if it drops the last reference itself.
        self._capture = _capture(self._reader)
        if not self._capture.isOpened():
            raise ValueError("no video in it can be decoded")
        width, height, frames = (
            max(0, int(self._capture.get(name)))
            for name in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_COUNT)
        )
        self._size, self._mode, self.n_frames = (width, height), "RGB", frames

    def tell(self) -> int:
        return max(0, self._frame)

    def seek(self, frame: int) -> None:
        while self._frame < frame:
            if not self._capture.grab():
                raise EOFError("the video ends")
            self._frame, self._stale = self._frame + 1, True
        self.info["seconds"] = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def close(self) -> None:
        self._capture.release()

    def _decode(self) -> Image.Image:
        self.seek(self.tell())
        decoded, pixels = self._capture.retrieve()
        if not decoded:
            raise ValueError("a frame cannot be decoded")
        return Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def _capture(reader: _Reader) -> cv2.VideoCapture:
    """OpenCV takes FFmpeg's options only from the environment, which is put back for the rest of the program."""
    with _opening:
        before = {name: os.environ[name] for name in FFMPEG_SETTINGS if name in os.environ}
        os.environ.update(FFMPEG_SETTINGS)
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            return cv2.VideoCapture(reader, cv2.CAP_FFMPEG, [])
        finally:
            cv2.utils.logging.setLogLevel(level)
            for name in FFMPEG_SETTINGS:
                del os.environ[name]
            os.environ.update(before)


class _Reader(io.BufferedIOBase):
    """An exception raised inside OpenCV's callbacks would end the process."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._stream.read(-1 if size is None else size)
        except OSError, ValueError:
            return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._stream.seek(offset, whence)
        except OSError, ValueError, OverflowError:
            return -1
