"""Captioning images, each once: captions are stored by the image's hash and the captioner."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from phototrace.captioning.captioner import DEFAULT_CAPTIONER, Captioner, open_captioner
from phototrace.captioning.densecap.captioner import SHIPPED
from phototrace.commonsense.check import describe_photos
from phototrace.commonsense.results import Described
from phototrace.images import ImageFile, Photo, Skipped, check_header
from phototrace.images.encode import shrink, to_png
from phototrace.images.load import UnreadableImageError
from phototrace.models.folder import read_card
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace_app.database import transaction
from phototrace_app.models import find_model
from phototrace_db import checks as stored

NEW_AT_A_TIME = 8
STORED_AT_A_TIME = 200
PREVIEW_SIDE = 768
KEPT_BYTES, KEPT_PIXELS = 1 << 20, 16_000_000

Captioned = tuple[Described, bytes] | Skipped
"""Captions with the picture to store, or why there are none."""


def captioner_name(name: str | None) -> str | None:
    """What `--captioner` means: a hub name, a folder, a DenseCap's id, or with no name the user's default."""
    if name in (DEFAULT_CAPTIONER, "shipped", read_card(SHIPPED).id):
        return None
    if name is None or (name.startswith("densecap-") and not Path(name).is_dir()):
        folder = find_model(name, "densecap")
        return None if folder is None else str(folder)
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def choose_captioner(name: str | None = None) -> Captioner:
    return open_captioner(captioner_name(name))


def describe(
    files: Sequence[ImageFile], captioner: Captioner, progress: Progress = silent
) -> Iterator[list[Described | Skipped]]:
    """One result a file, in order, in batches as they are ready."""
    done = 0
    progress("Captioning", done, len(files))
    for at in range(0, len(files), STORED_AT_A_TIME):
        some = files[at : at + STORED_AT_A_TIME]
        for batch in _batches(some, stored_captions(some, captioner.id)):
            new = iter(keep(caption_files([one for one in batch if isinstance(one, ImageFile)], captioner)))
            yield [next(new) if isinstance(one, ImageFile) else one for one in batch]
            progress("Captioning", done := done + len(batch), len(files))


def describe_all(
    files: Sequence[ImageFile], captioner: Captioner, progress: Progress = silent
) -> list[Described | Skipped]:
    return [one for batch in describe(files, captioner, progress) for one in batch]


def _batches(files: Sequence[ImageFile], known: list[Described | None]) -> Iterator[list[Described | ImageFile]]:
    batch: list[Described | ImageFile] = []
    for file, described in zip(files, known, strict=True):
        batch.append(described or file)
        if described is None and sum(isinstance(one, ImageFile) for one in batch) == NEW_AT_A_TIME:
            yield batch
            batch = []
    if batch:
        yield batch


def stored_captions(files: Sequence[ImageFile], captioner: str) -> list[Described | None]:
    hashes = map_threads(_hash, files)
    with transaction() as session:
        known = stored.load_captions(session, hashes, captioner)
    return [
        known[sha256].model_copy(update={"file": file.name}) if sha256 in known else None
        for file, sha256 in zip(files, hashes, strict=True)
    ]


def _hash(file: ImageFile) -> str:
    try:
        return file.sha256()
    except OSError:
        return ""  # The image loader will say why.


def caption_files(files: Sequence[ImageFile], captioner: Captioner) -> list[Captioned]:
    """Touches no database, so that it can run on any worker."""
    results = describe_photos(files, captioner)
    return [one if isinstance(one, Skipped) else (one[0], _picture(one[1])) for one in results]


def _picture(photo: Photo) -> bytes:
    """Evidence is never re-encoded lossily: a small file is kept as it is, and a large one reduced, as PNG."""
    if photo.width * photo.height <= KEPT_PIXELS and len(content := photo.source.read()) <= KEPT_BYTES:
        return content
    return to_png(shrink(photo.pixels, PREVIEW_SIDE))


def keep(results: Sequence[Captioned]) -> list[Described | Skipped]:
    for result in results:
        if not isinstance(result, Skipped):
            with transaction() as session:
                stored.store_captions(session, *result)
    return [result if isinstance(result, Skipped) else result[0] for result in results]


def refused_header(file: ImageFile) -> Skipped | None:
    try:
        check_header(file)
    except UnreadableImageError as error:
        return Skipped(file=error.file, reason=error.reason)
    return None
