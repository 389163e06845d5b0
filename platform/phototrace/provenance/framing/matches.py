"""Candidate links between pictures, as the rules for posts, collages and clips need them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from phototrace.images import Box
from phototrace.matching.geometry import Homography, covered_share, inverse, project
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.framing.pictures import Picture, in_files
from phototrace.provenance.links import Related

SAME_PHOTO = 0.5
ALL_OF_IT = 0.96
"""A panel's sides are found to within a few pixels, so more than this share of a picture counts as all of it."""
IN_PLACE = 0.04

type Pair = tuple[Picture, Picture]


@dataclass
class Matches:
    pictures: list[Picture]
    candidates: dict[Pair, Candidate] = field(default_factory=dict)
    """Their links are between files, in the files' pixels."""
    roots: dict[Picture, float] = field(default_factory=dict)
    related: list[Related] = field(default_factory=list)
    """Between files."""

    def __post_init__(self) -> None:
        self.in_file: dict[int, list[Picture]] = defaultdict(list)
        for picture in self.pictures:
            self.in_file[picture.file].append(picture)

    def add(self, pictures: Sequence[Picture], evidence: Evidence) -> None:
        """Scores count only against a target's other scores, so those of a second scoring are shifted to fit."""
        shifts = {at: self.roots.setdefault(pictures[at], root) - root for at, root in evidence.root_scores.items()}
        for one in evidence.candidates:
            source, target = (pictures[end] for end in one.as_edit.ends)
            if source.file != target.file:
                links = {name: in_files(getattr(one, name), source, target) for name in ("as_edit", "as_donor")}
                score = one.parent_score + shifts.get(one.as_edit.target, 0)
                self.candidates[source, target] = one.model_copy(update=links | {"parent_score": score})
        files = [picture.file for picture in pictures]
        self.related += [one.renumbered(files) for one in evidence.related if len({files[at] for at in one.nodes}) > 1]

    def same(self) -> Iterator[Pair]:
        """The pairs that show one photo, each both ways round."""
        return iter([pair for pair, one in self.candidates.items() if one.same_photo > SAME_PHOTO])

    def by_files(self, pairs: Iterable[Pair]) -> dict[tuple[int, int], list[Pair]]:
        grouped = defaultdict(list)
        for pair in pairs:
            grouped[pair[0].file, pair[1].file].append(pair)
        return grouped

    def is_part(self, picture: Picture) -> bool:
        """One photo of a collage, or one frame of a clip."""
        return len(self.in_file[picture.file]) > 1 or picture.seconds is not None

    def panels(self, file: int) -> list[Box]:
        return [one.panel for one in self.in_file[file] if one.panel]

    def homography(self, pair: Pair) -> Homography:
        return np.array(self.candidates[pair].as_edit.homography)

    def covered(self, pair: Pair) -> float:
        """How much of the second picture the first reaches."""
        between = inverse(pair[1].to_file) @ self.homography(pair) @ pair[0].to_file
        return covered_share(between, *((one.box.width, one.box.height) for one in pair))

    def in_place(self, pairs: list[Pair]) -> list[Pair]:
        """The most of these, all between two files, that one move of the whole file accounts for."""

        def agrees(pair: Pair, other: Pair) -> bool:
            corners = np.reshape(other[0].box.corners, (2, 2)).astype(float)
            ours, theirs = (project(self.homography(one), corners) for one in (pair, other))
            return bool(np.abs(ours - theirs).max() < IN_PLACE * np.ptp(theirs, axis=0).max())

        return max(([other for other in pairs if agrees(pair, other)] for pair in pairs), key=len)

    def update(self, pair: Pair, **changes: object) -> None:
        self.candidates[pair] = self.candidates[pair].model_copy(update=changes)

    def drop(self, pair: Pair) -> None:
        self.candidates.pop(pair, None)
        self.candidates.pop(pair[::-1], None)
