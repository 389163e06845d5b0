"""A region set as a file that workers read at random. Memory holds only each image's offset in it."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from phototrace.captioning.genome.layout import TrueRegion
from phototrace.captioning.genome.reading import RegionSet
from phototrace.progress import Progress


class IndexedImage(NamedTuple):
    path: Path
    regions: list[TrueRegion]


@dataclass(frozen=True)
class RegionIndex:
    file: Path
    offsets: list[int]
    words: Counter[str]
    fingerprint: str

    def __len__(self) -> int:
        return len(self.offsets)

    def image(self, number: int) -> IndexedImage:
        with self.file.open("rb") as stream:
            stream.seek(self.offsets[number])
            return _parse(stream.readline())

    def captions(self) -> Iterator[str]:
        with self.file.open("rb") as stream:
            yield from (region.caption for line in stream for region in _parse(line).regions)


def build_index(regions: RegionSet, file: Path, progress: Progress) -> RegionIndex:
    offsets, words, digest = [], Counter[str](), hashlib.sha256()
    with file.open("wb") as stream:
        for image in regions.read(progress):
            offsets.append(stream.tell())
            stream.write(json.dumps([str(image.file.content), image.regions]).encode() + b"\n")
            words.update(word for region in image.regions for word in region.caption.split())
            digest.update(json.dumps([image.sha256, image.regions]).encode())
    return RegionIndex(file, offsets, words, digest.hexdigest())


def _parse(line: bytes) -> IndexedImage:
    path, regions = json.loads(line)
    return IndexedImage(Path(path), [TrueRegion(*region) for region in regions])
