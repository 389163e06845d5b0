"""Finding the files that may be images, and naming them."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from phototrace.errors import InputError
from phototrace.text import path_text

SYSTEM_NAMES = {"thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", ".git"}


@dataclass(frozen=True)
class ImageFile:
    """A file on disk or an upload, under the name that results show."""

    name: str
    content: Path | bytes = field(repr=False)

    def open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def sha256(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


ImageSources = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | ImageFile]


def is_system_file(name: str) -> bool:
    """What operating systems leave beside photos."""
    base = name.rpartition("/")[2]
    return base.startswith("._") or base.casefold() in SYSTEM_NAMES


def find_images(sources: ImageSources) -> list[ImageFile]:
    """Every file in or under the sources, once, named relative to the folder that holds them all."""
    items = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    uploads = [item for item in items if isinstance(item, ImageFile)]
    paths = [Path(os.path.normpath(Path(item).absolute())) for item in items if not isinstance(item, ImageFile)]
    return _with_distinct_names([file for file in _files_on_disk(paths) + uploads if not is_system_file(file.name)])


def _files_on_disk(paths: list[Path]) -> list[ImageFile]:
    if not paths:
        return []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    found = dict.fromkeys(file for path in paths for file in _walk(path))
    return [ImageFile(path_text(file.relative_to(root).as_posix()), file) for file in found]


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for folder, subfolders, names in os.walk(path, onerror=_refuse_folder):
        subfolders[:] = sorted(name for name in subfolders if not is_system_file(name))
        yield from (file for name in sorted(names) if (file := Path(folder, name)).is_file() or file.is_symlink())


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"cannot read the folder {error.filename}: {error.strerror}")


def _with_distinct_names(files: list[ImageFile]) -> list[ImageFile]:
    """Uploads carry no folder, so two of them can share a name."""
    named: dict[str, ImageFile] = {}
    for file in files:
        name, count = file.name, 1
        while name in named:
            count += 1
            name = f"{file.name} ({count})"
        named[name] = ImageFile(name, file.content)
    return list(named.values())
