"""Reading a region set as a stream of usable images, counting whatever is left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from phototrace.captioning.genome.captions import MAX_WORDS, words_of
from phototrace.captioning.genome.layout import REGIONS_FILE, TrueRegion, read_origin
from phototrace.captioning.genome.records import ImageRecord, RegionRecord, read_records
from phototrace.errors import InputError
from phototrace.images import ImageFile, Photo, Skipped, find_images, try_load_photo
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent

AT_A_TIME = 256
CHECKED_SIDE = 64
"""Each image is decoded this small, which finds a truncated one for little more than its header costs."""
EXAMPLES = 3
MIN_BOX_SIDE = 1


@dataclass(frozen=True)
class AnnotatedImage:
    file: ImageFile
    sha256: str
    width: int
    height: int
    regions: list[TrueRegion]


class Counts(BaseModel):
    images: int = 0
    regions: int = 0
    unknown_ids: int = 0
    missing_images: int = 0
    unreadable_images: int = 0
    images_without_regions: int = 0
    long_captions: int = 0
    empty_captions: int = 0
    boxes_outside: int = 0
    boxes_clipped: int = 0
    examples: list[str] = []
    """The first few missing or unreadable images."""

    def __str__(self) -> str:
        losses = {
            "ids of the split that have no record": self.unknown_ids,
            "missing images": self.missing_images,
            "unreadable images": self.unreadable_images,
            "images with no usable region": self.images_without_regions,
            f"captions over {MAX_WORDS} words": self.long_captions,
            "empty captions": self.empty_captions,
            "boxes that are empty or outside their image": self.boxes_outside,
        }
        left_out = ", ".join(f"{name} {count:,}" for name, count in losses.items() if count) or "nothing"
        examples = f" ({'; '.join(self.examples)})" if self.examples else ""
        kept = f"{self.images:,} images with {self.regions:,} regions, {self.boxes_clipped:,} clipped to their image"
        return f"{kept}. Left out: {left_out}{examples}"


class RegionSet:
    """A folder with `region_descriptions.json`, and images named by id anywhere under it or under `image_folders`."""

    def __init__(self, path: Path, image_folders: Sequence[Path] = (), only: frozenset[str] | None = None) -> None:
        self.file = (path if path.is_file() else path / REGIONS_FILE).absolute()
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not self.file.is_file() or self.file.suffix.lower() == ".zip":
            raise InputError(
                f"{path} is not a folder with a {REGIONS_FILE}; unpack Visual Genome's into one, "
                "or label photos with `phototrace synth regions`"
            )
        self.image_folders, self.only = [self.file.parent, *image_folders], only
        self.origin = read_origin(self.file.parent)
        self.counts = Counts()
        """Of the latest reading."""

    def records(self) -> Iterator[ImageRecord]:
        return (record for record in read_records(self.file) if self.only is None or record.id in self.only)

    def read(self, progress: Progress = silent) -> Iterator[AnnotatedImage]:
        self.counts = Counts()
        files, records, unlisted = self._files(), self.records(), set(self.only or ())
        while some := list(islice(records, AT_A_TIME)):
            photos = map_threads(lambda record: _open(record, files), some)
            unlisted -= {record.id for record in some}
            yield from filter(None, map(self._label, some, photos, strict=False))
            progress("Reading regions", self.counts.images, len(self.only or ()))
        self.counts.unknown_ids = len(unlisted)
        if not self.counts.images:
            raise InputError(f"{self.file} gives no usable image: {self.counts}")

    def _files(self) -> dict[str, list[ImageFile]]:
        """By path and by bare name. A record can only name a file found here, never one elsewhere."""
        files = defaultdict(list)
        for file in (file for folder in self.image_folders for file in find_images(folder)):
            for key in {file.name, PurePosixPath(file.name).stem}:
                files[key].append(file)
        return dict(files)

    def _label(self, record: ImageRecord, photo: Photo | Skipped | None) -> AnnotatedImage | None:
        counts = self.counts
        if not isinstance(photo, Photo):
            counts.missing_images += photo is None
            counts.unreadable_images += photo is not None
            example = f"{photo.file}: {photo.reason}" if photo else f"no file for image {record.file or record.id}"
            counts.examples = [*counts.examples, example][:EXAMPLES]
            return None
        regions = list(filter(None, (self._usable(region, photo) for region in record.regions)))
        counts.images += bool(regions)
        counts.images_without_regions += not regions
        counts.regions += len(regions)
        return AnnotatedImage(photo.source, photo.sha256, photo.width, photo.height, regions) if regions else None

    def _usable(self, region: RegionRecord, photo: Photo) -> TrueRegion | None:
        given = region.x, region.y, region.x + region.width, region.y + region.height
        inside = max(0, given[0]), max(0, given[1]), min(photo.width, given[2]), min(photo.height, given[3])
        if not (words := words_of(region.phrase)):
            self.counts.empty_captions += 1
        elif len(words) > MAX_WORDS:
            self.counts.long_captions += 1
        elif min(inside[2] - inside[0], inside[3] - inside[1]) < MIN_BOX_SIDE:
            self.counts.boxes_outside += 1
        else:
            self.counts.boxes_clipped += inside != given
            return TrueRegion(inside, " ".join(words))
        return None


def _open(record: ImageRecord, files: dict[str, list[ImageFile]]) -> Photo | Skipped | None:
    named = files.get(record.file.replace("\\", "/").removeprefix("./") if record.file else record.id, [])
    loaded = [try_load_photo(file, CHECKED_SIDE) for file in named]
    photos = list({one.sha256: one for one in loaded if isinstance(one, Photo)}.values())
    if len(photos) > 1:
        raise InputError(f"image {record.id} could be {photos[0].file} or {photos[1].file}; move one of them away")
    return photos[0] if photos else next(iter(loaded), None)
