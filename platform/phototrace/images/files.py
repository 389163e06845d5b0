"""Finding the files that may be images, and naming them."""

import errno
import hashlib
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from phototrace.errors import InputError
from phototrace.text import path_text

SYSTEM_NAMES = re.compile(
    r"""\._.* | (eh)?thumbs\.db | desktop\.ini | \.ds_store | __macosx | \.appledouble | \.git
    | [#@]recycle | \.recycle | \$recycle\.bin | recycler | \.trash(es|-\d+)? | \.trashed-\d+-.* | \.dtrash
    | \.thumbnails | \.thumbs | \.sh_thumbnails | \.@__thumb | \.@__qini | @eadir | \.picasa\.ini | .*\.lrdata
    | [#.]snapshots? | @recently-snapshot | \.stversions
    | \.spotlight-v100 | \.fseventsd | \.temporaryitems | system[ ]volume[ ]information | lost\+found""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
"""What systems and photo managers leave beside photos: bins, thumbnail caches, snapshots and their own notes."""


@dataclass(frozen=True)
class ImageFile:
    """A file on disk or an upload, under the name that results show."""

    name: str
    content: Path | bytes = field(repr=False)
    fault: str = field(default="", repr=False)
    """Why it cannot be read, where finding it showed that. Whatever reads it then skips it by name."""

    def __str__(self) -> str:
        return self.name

    def open(self) -> BinaryIO:
        if self.fault:
            raise OSError(errno.EIO, self.fault, self.name)
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def sha256(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


type ImageSource = str | os.PathLike[str] | ImageFile | bytes | Image.Image
type ImageSources = ImageSource | Iterable[ImageSource]


def is_system_file(name: str) -> bool:
    return bool(SYSTEM_NAMES.fullmatch(name.rpartition("/")[2]))


def listed(sources: ImageSources) -> list[ImageSource]:
    return [sources] if isinstance(sources, str | os.PathLike | ImageFile | bytes | Image.Image) else list(sources)


def find_images(sources: ImageSources) -> list[ImageFile]:
    """Every file in or under the sources, once, named relative to the folder that holds them all."""
    items = listed(sources)
    uploads = [_in_memory(item) for item in items if not isinstance(item, str | os.PathLike)]
    paths = [Path(os.path.normpath(Path(item).absolute())) for item in items if isinstance(item, str | os.PathLike)]
    return _with_distinct_names(_files_on_disk(paths) + [file for file in uploads if not is_system_file(file.name)])


def _in_memory(image: ImageFile | bytes | Image.Image) -> ImageFile:
    if isinstance(image, Image.Image):
        # TIFF holds every mode without loss.
        profile, orientation = image.info.get("icc_profile"), image.getexif().get(ExifTags.Base.Orientation, 1)
        image.copy().save(
            stream := io.BytesIO(), "TIFF", icc_profile=profile, tiffinfo={ExifTags.Base.Orientation: orientation}
        )
        image = stream.getvalue()
    return image if isinstance(image, ImageFile) else ImageFile("image", image)


def _files_on_disk(paths: list[Path]) -> list[ImageFile]:
    if not paths:
        return []
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist")
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    found = {file: fault for path in paths for file, fault in _walk(path)}
    return [ImageFile(path_text(file.relative_to(root).as_posix()), file, fault) for file, fault in found.items()]


def _walk(top: Path) -> Iterator[tuple[Path, str]]:
    """Each file, with any fault. Links to folders are followed last, so that a folder goes by its own name."""
    if not top.is_dir():
        yield from [] if is_system_file(top.name) else [(top, "")]
        return
    waiting, seen = deque([top]), set[Path]()
    while waiting:
        if (real := (folder := waiting.popleft()).resolve()) in seen:
            continue
        seen.add(real)
        if real in top.resolve().parents:
            yield folder, "it is a link to a folder that holds the one being read"
            continue
        try:
            with os.scandir(folder) as listing:
                entries = sorted((one for one in listing if not is_system_file(one.name)), key=lambda one: one.name)
        except OSError as error:
            if folder == top:
                raise InputError(f"cannot read the folder {top}: {error.strerror}") from error
            yield folder, f"it is a folder that cannot be read ({error.strerror})"
            continue
        subfolders = dict.fromkeys(path for path in map(Path, entries) if path.is_dir())
        yield from ((path, _fault(path)) for path in map(Path, entries) if path not in subfolders)
        waiting.extendleft(one for one in reversed(subfolders) if not one.is_symlink())
        waiting.extend(one for one in subfolders if one.is_symlink())


def _fault(path: Path) -> str:
    """Opening a pipe would wait for ever. Anything else that is wrong shows when the file is opened."""
    return "it is not an ordinary file" if not path.is_file() and path.exists() else ""


def _with_distinct_names(files: list[ImageFile]) -> list[ImageFile]:
    """Uploads carry no folder, so two of them can share a name."""
    named: dict[str, ImageFile] = {}
    for file in files:
        name, count = file.name, 1
        while name in named:
            count += 1
            stem, suffix = os.path.splitext(file.name)  # noqa: PTH122
            name = f"{stem} ({count}){suffix}"
        named[name] = replace(file, name=name)
    return list(named.values())
