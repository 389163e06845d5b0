"""Uploaded images, checked from their headers before anything is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import UploadFile

from phototrace.errors import InputError, LimitError
from phototrace.images import ImageFile, Skipped, check_header, find_images
from phototrace.images.load import OversizedImageError, UnreadableImageError
from phototrace_serving import limits
from phototrace_serving.problems import storable

NAMED_IN_A_REFUSAL = 10


@dataclass(frozen=True)
class Uploads:
    files: list[ImageFile]
    pixels: int

    @property
    def large(self) -> bool:
        return len(self.files) > limits.DIRECT_FILES or self.pixels > limits.DIRECT_PIXELS


def read_uploads(uploads: Sequence[UploadFile], skip_unreadable: bool) -> Uploads:
    """A file's name is only ever a label: nothing is opened or written by it."""
    files = find_images(ImageFile(_name(upload), upload.file.read()) for upload in uploads)
    if not files:
        raise InputError("send at least one image in the field 'files'")
    pixels, unreadable = 0, []
    for file in files:
        try:
            pixels += check_header(file)
        except UnreadableImageError as error:
            if isinstance(error, OversizedImageError) and not skip_unreadable:
                raise
            unreadable.append(Skipped(file=error.file, reason=error.reason))
    if pixels > limits.MAX_REQUEST_PIXELS:
        raise LimitError(f"a request may hold at most {limits.MAX_REQUEST_PIXELS // 10**6:,} megapixels in all")
    if not skip_unreadable:
        refuse_unreadable(unreadable)
    return Uploads(files, pixels)


def refuse_unreadable(unreadable: Sequence[Skipped]) -> None:
    if unreadable:
        named = "; ".join(f"{one.file}: {one.reason}" for one in unreadable[:NAMED_IN_A_REFUSAL])
        more = f"; and {len(unreadable) - NAMED_IN_A_REFUSAL} more" if len(unreadable) > NAMED_IN_A_REFUSAL else ""
        raise InputError(f"{named}{more} (skip_unreadable=true goes on without such files)")


def _name(upload: UploadFile) -> str:
    name = storable(upload.filename or "upload")
    if len(name) > limits.MAX_NAME_LENGTH:
        raise InputError(f"{name[:40]}...: a file's name may have at most {limits.MAX_NAME_LENGTH} characters")
    return name
