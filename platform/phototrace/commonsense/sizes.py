"""Whether a small thing is shown larger than a big one, though it stands no nearer to the camera."""

from collections.abc import Iterator
from itertools import permutations

from phototrace.captioning.region import Region
from phototrace.commonsense.kinds import kinds_of
from phototrace.images import Box

# The longest side, in metres. What flies is left out: it can be near the camera anywhere in the picture.
AT_MOST = {"<small animal>": 0.8, "<pet>": 1.2, "<fruit or vegetable>": 0.6, "<person>": 2.1}
AT_LEAST = {"<person>": 0.8, "<road vehicle>": 1.8, "<building>": 4, "<rail vehicle>": 4, "<ship>": 6, "<aircraft>": 6}


def oversized(regions: list[Region]) -> Iterator[tuple[Region, Region]]:
    """Each such thing, with what it dwarfs. On level ground, what is nearer has its foot lower in the picture."""
    for small, big in permutations(regions, 2):
        if small.box and big.box and (most := _metres(small, AT_MOST)) and most < _metres(big, AT_LEAST):
            is_no_nearer = small.box.y + small.box.height <= big.box.y + big.box.height
            if is_no_nearer and _longest(small.box) > _longest(big.box):
                yield small, big


def _metres(region: Region, table: dict[str, float]) -> float:
    return max((table.get(kind, 0) for kind in kinds_of(region.label or "")), default=0)


def _longest(box: Box) -> int:
    return max(box.width, box.height)
