"""The pictures in a file: the whole of it, the photos inside its frame or collage, or the frames of a clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from phototrace.images import Box, Photo, Pixels
from phototrace.images.clips import Frame, distinct_frames, frames_of
from phototrace.images.compression import BLOCK
from phototrace.matching.geometry import Homography, inverse
from phototrace.matching.panels import bounds_of, find_panels, have_gutters, is_graphic
from phototrace.parallel import map_threads
from phototrace.progress import Progress
from phototrace.provenance.links import Link

FRAME_SIDE = 1280
GLIMPSE = (48, 48)
SAME_FRAME = 0.9
NO_FRAME = 0.88


@dataclass(frozen=True, eq=False)
class Picture:
    file: int
    whole: Photo
    photo: Photo
    """Just this picture, as if it were a file of its own."""
    panel: Box | None = None
    """Where it was cut from."""
    seconds: float | None = None
    possible_panels: tuple[Box, ...] = ()
    """What it would be cut into, if another file showed it to be a collage."""

    @property
    def box(self) -> Box:
        return self.panel or canvas_of(self.whole)

    @property
    def to_file(self) -> Homography:
        return np.array([(1, 0, self.box.x), (0, 1, self.box.y), (0, 0, 1)], float)

    @cached_property
    def is_graphic(self) -> bool:
        return self.panel is None and is_graphic(self.photo.pixels)


def canvas_of(photo: Photo) -> Box:
    return Box(x=0, y=0, width=photo.width, height=photo.height)


def find_pictures(photos: Sequence[Photo], progress: Progress) -> list[Picture]:
    """In order of file."""

    def in_still(at: int) -> list[Picture]:
        photo = photos[at]
        found = find_panels(photo.pixels)
        panels = [_scaled(box, photo.scale) for box in found]
        if len(found) < 2 or have_gutters(photo.pixels, found):
            return cut(at, photo, panels)
        [whole] = cut(at, photo, joined(panels, photo))
        return [replace(whole, possible_panels=tuple(panels))]

    def in_clip(at: int) -> list[Picture]:
        clip = photos[at]
        frames = {one.seconds: one for one in (*distinct_frames(clip, FRAME_SIDE), *_nearest_frames(clip, stills))}
        found = [Picture(at, clip, replace(clip, pixels=one.pixels), None, one.seconds) for one in frames.values()]
        return found or cut(at, clip, [])

    still_files, clip_files = ([at for at, one in enumerate(photos) if one.is_clip == clip] for clip in (False, True))
    stills = [one for some in map_threads(in_still, still_files, "Finding panels", progress) for one in some]
    clips = map_threads(in_clip, clip_files, "Reading clips", progress) if clip_files else []
    return sorted([*stills, *(one for some in clips for one in some)], key=lambda one: one.file)


def cut(file: int, photo: Photo, panels: Sequence[Box]) -> list[Picture]:
    """With no panels, the whole file."""
    pictures = []
    for panel in panels:
        left, top, right, bottom = _scaled(panel, 1 / photo.scale).corners
        pixels = np.ascontiguousarray(photo.pixels[top:bottom, left:right])
        box = _scaled(Box(x=left, y=top, width=pixels.shape[1], height=pixels.shape[0]), photo.scale)
        x, y = photo.compression.grid
        compression = replace(photo.compression, grid=((x - box.x) % BLOCK, (y - box.y) % BLOCK))
        inner = replace(photo, pixels=pixels, width=box.width, height=box.height, compression=compression)
        pictures.append(Picture(file, photo, inner, box))
    return pictures or [Picture(file, photo, photo)]


def joined(panels: Sequence[Box], photo: Photo) -> list[Box]:
    """As one panel, or as none if they leave no room for a frame."""
    bounds = bounds_of(panels)
    return [bounds] * (bounds.area < NO_FRAME * photo.width * photo.height)


def in_files(link: Link, source: Picture, target: Picture) -> Link:
    """A link between two pictures as one between their files."""

    if not any(one.panel or one.seconds is not None for one in (source, target)):
        return link.model_copy(update={"source": source.file, "target": target.file})

    def moved(box: Box | None, picture: Picture) -> Box | None:
        return box and box.model_copy(update={"x": box.x + picture.box.x, "y": box.y + picture.box.y})

    outlines = (tuple((x + target.box.x, y + target.box.y) for x, y in one.outline) for one in link.regions)
    homography = target.to_file @ np.array(link.homography) @ inverse(source.to_file)
    changes = {
        "source": source.file,
        "target": target.file,
        "homography": tuple(map(tuple, homography.tolist())),
        "regions": tuple(x.model_copy(update={"outline": y}) for x, y in zip(link.regions, outlines, strict=True)),
        "region": moved(link.region, target),
        "source_region": moved(link.source_region, source),
        "seconds": (source.seconds, target.seconds),
    }
    return link.model_copy(update=changes)


def _scaled(box: Box, scale: float) -> Box:
    return Box.from_corners(*(value * scale for value in box.corners))


def _nearest_frames(clip: Photo, stills: list[Picture]) -> list[Frame]:
    """The very frame that each still shows, which need not be among the clip's most distinct."""
    if not stills:
        return []
    glimpses = np.array([_glimpse(one.photo.pixels) for one in stills])
    likeness, nearest = np.full(len(stills), SAME_FRAME), dict[int, Frame]()
    for frame in frames_of(clip, FRAME_SIDE):
        here = glimpses @ _glimpse(frame.pixels)
        nearest |= dict.fromkeys(np.flatnonzero(here > likeness).tolist(), frame)
        likeness = np.maximum(likeness, here)
    return list(nearest.values())


def _glimpse(pixels: Pixels) -> np.ndarray:
    values = cv2.resize(pixels, GLIMPSE, interpolation=cv2.INTER_AREA).ravel().astype(float)
    values -= values.mean()
    return values / (np.linalg.norm(values) + 1e-9)
