"""Finding where the content of a changed region came from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.provenance import keypoints
from phototrace.provenance.auto.compare import Pairing, Reading
from phototrace.provenance.auto.groups import Grouping
from phototrace.provenance.auto.regions import SMALL
from phototrace.provenance.auto.subject import Subject, grey
from phototrace.provenance.geometry import Homography, inverse, is_plausible, project, resizing, size_of, zoom_of

MIN_PIXELS = 50
MOST_PARTS = 3
SAME_REGION_OVERLAP = 0.5
MIN_CORRELATION = 0.65
MOST_DONOR_VERSIONS = 4
MOST_IMAGES_SEARCHED = 60
FEW_KEYPOINTS = 60
MOST_TEMPLATE_SEARCHES = 8
TEMPLATE_ZOOMS = (1.0, 0.5, 0.6, 0.71, 0.84, 1.19, 1.41, 1.68, 2.0)


@dataclass(frozen=True)
class Suspect:
    """A part of `image` that `neighbour`, a version of the same photo, does not have."""

    image: int
    neighbour: int
    alignment: Homography
    """From the neighbour to the image."""
    mask: np.ndarray
    has_seam: bool


@dataclass(frozen=True)
class Source:
    suspect: Suspect
    pairing: Pairing
    correlation: float

    @property
    def is_clone(self) -> bool:
        return self.pairing.source == self.suspect.neighbour


def overlap_of(a: np.ndarray, b: np.ndarray) -> float:
    return cv2.countNonZero(a & b) / max(1, cv2.countNonZero(a | b))


def find_suspects(readings: list[Reading]) -> list[Suspect]:
    """Each distinct changed region once, as the neighbour that differs least shows it."""
    suspects: dict[int, list[Suspect]] = {}
    for reading in sorted(readings, key=lambda one: one.features["region.changed"]):
        features = reading.features
        if not reading.changed.any() or features["seam.flatness"] > 0.8 or features["seam.seam_share"] < 0.15:
            continue
        known = suspects.setdefault(reading.target, [])
        _, labels, stats, _ = cv2.connectedComponentsWithStats(reading.changed)
        for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_PARTS] + 1:
            mask = (labels == label).view(np.uint8)
            is_new = all(overlap_of(mask, other.mask) < SAME_REGION_OVERLAP for other in known)
            if stats[label, cv2.CC_STAT_AREA] >= MIN_PIXELS and is_new:
                known.append(
                    Suspect(
                        reading.target, reading.source, reading.homography, mask, features["seam.seam_share"] > 0.35
                    )
                )
    return [suspect for known in suspects.values() for suspect in known]


def find_sources(subjects: list[Subject], grouping: Grouping, suspect: Suspect) -> list[Source]:
    """By keypoints in other photos and in the neighbour itself; failing that, by sliding the region over them."""
    piece = _Piece(subjects, suspect)
    own = grouping.group_of[suspect.image]
    by_votes = np.argsort(-grouping.votes[suspect.image], kind="stable").tolist()
    others = [at for at in by_votes if grouping.group_of[at] is not own]
    found = [source for at in (suspect.neighbour, *others[:MOST_IMAGES_SEARCHED]) if (source := piece.by_keypoints(at))]
    if not found and suspect.has_seam and len(piece.keypoints) < FEW_KEYPOINTS:
        groups = list(dict.fromkeys(grouping.group_of[at] for at in others))[:MOST_TEMPLATE_SEARCHES]
        found = [source for group in groups if (source := piece.by_template(grouping.centre(group)))]
    if not found:
        return []
    best = max(found, key=lambda source: source.correlation)
    group = grouping.group_of[best.pairing.source]
    if best.is_clone:
        return [best]
    versions = [
        piece.verify(at, best.pairing.homography @ group.between(at, best.pairing.source), polish=False)
        for at in group.to_frame
    ]
    ranked = sorted((one for one in versions if one), key=lambda source: -source.correlation)[:MOST_DONOR_VERSIONS]
    return ranked + [one for one in found if grouping.group_of[one.pairing.source] is not group][:MOST_DONOR_VERSIONS]


class _Piece:
    """A suspect region, cut out of its image's view."""

    def __init__(self, subjects: list[Subject], suspect: Suspect) -> None:
        self.subjects, self.suspect = subjects, suspect
        self.subject = subject = subjects[suspect.image]
        core = cv2.erode(suspect.mask, SMALL, iterations=2)
        self.core = core if cv2.countNonZero(core) >= MIN_PIXELS // 2 else suspect.mask
        mask = cv2.resize(self.core, subject.view.size, interpolation=cv2.INTER_NEAREST_EXACT)
        places = np.minimum(subject.keypoints.points.astype(int), np.array(subject.view.size) - 1)
        self.keypoints = subject.keypoints[mask[places[:, 1], places[:, 0]] > 0]
        x, y, width, height = cv2.boundingRect(mask)
        window = slice(y, y + height), slice(x, x + width)
        self.mask, self.shade = mask[window], grey(subject.view.image[window]).astype(np.float32)
        self.to_window = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ subject.view.matrix

    def by_keypoints(self, at: int) -> Source | None:
        other = self.subjects[at]
        found = keypoints.match(other.keypoints, self.keypoints, min_inliers=1)
        if found is None:
            return None
        return self.verify(at, inverse(self.subject.view.matrix) @ found.homography @ other.view.matrix)

    def by_template(self, at: int) -> Source | None:
        guesses = sorted(self._template_guesses(self.subjects[at]), key=lambda guess: -guess[0])[:3]
        verified = [source for _, guess in guesses if (source := self.verify(at, guess))]
        return max(verified, key=lambda source: source.correlation, default=None)

    def _template_guesses(self, other: Subject) -> Iterator[tuple[float, Homography]]:
        """The best place for the region at each of several sizes, plain and mirrored."""
        scene = _band_pass(other.thumb_grey)
        for zoom in TEMPLATE_ZOOMS:
            shrink = zoom * other.thumb.matrix[0, 0] / self.subject.view.matrix[0, 0]
            size = round(self.mask.shape[1] * shrink), round(self.mask.shape[0] * shrink)
            if min(size) < 5 or size[0] > scene.shape[1] or size[1] > scene.shape[0]:
                continue
            weight = cv2.resize(self.mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            template = _band_pass(cv2.resize(self.shade, size, interpolation=cv2.INTER_AREA)) * weight
            for mirror in (1, -1) if zoom == 1 else (1,):
                power = cv2.matchTemplate(scene * scene, weight[:, ::mirror].copy(), cv2.TM_CCORR)
                scores = cv2.matchTemplate(scene, template[:, ::mirror].copy(), cv2.TM_CCORR)
                scores /= np.sqrt(np.abs(power) + weight.sum()) * (np.linalg.norm(template) + 1e-3)
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                place = np.array([[mirror, 0, x if mirror > 0 else x + size[0] - 1], [0, 1, y], [0, 0, 1]])
                to_other = inverse(other.thumb.matrix) @ place @ resizing(size_of(self.mask), size) @ self.to_window
                yield score, inverse(to_other)

    def verify(self, at: int, homography: Homography, polish: bool = True) -> Source | None:
        """Lay the other image over the region, nudge it into place, and keep it if the fine structure agrees."""
        other = self.subjects[at]
        if not is_plausible(homography, other.size, self.subject.size) or min(self.mask.shape) < 5:
            return None
        laid = self._lay(other, homography)
        if polish and self._correlation(laid) > 0.2:
            homography = self._polish(laid, homography)
            if not is_plausible(homography, other.size, self.subject.size):
                return None
            laid = self._lay(other, homography)
        correlation = self._correlation(laid)
        if correlation < MIN_CORRELATION or (at == self.suspect.neighbour and self._stays_put(homography)):
            return None
        return Source(self.suspect, Pairing(at, self.suspect.image, homography, self.core), correlation)

    def _lay(self, other: Subject, homography: Homography) -> np.ndarray:
        matrix = self.to_window @ homography @ inverse(other.view.matrix)
        level = other.thumb if zoom_of(matrix, other.view.size) < 0.6 else other.view
        matrix = self.to_window @ homography @ inverse(level.matrix)
        return grey(
            cv2.warpPerspective(level.image, matrix, size_of(self.mask), borderMode=cv2.BORDER_REPLICATE)
        ).astype(np.float32)

    def _polish(self, laid: np.ndarray, homography: Homography) -> Homography:
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)
        try:
            _, nudge = cv2.findTransformECC(
                laid, self.shade, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, self.mask, 3
            )
        except cv2.error:  # It raises where it does not converge.
            return homography
        return inverse(self.to_window) @ np.vstack([nudge, (0, 0, 1)]) @ self.to_window @ homography

    def _correlation(self, laid: np.ndarray) -> float:
        ours, theirs = (_band_pass(image)[self.mask.view(bool)] for image in (self.shade, laid))
        return float(ours @ theirs / math.sqrt((ours @ ours + 0.2 * len(ours)) * (theirs @ theirs + 0.2 * len(ours))))

    def _stays_put(self, homography: Homography) -> bool:
        """The same content in the same place is a retouch, not a clone."""
        centre = project(inverse(self.to_window), np.array([size_of(self.mask)]) / 2)
        return bool(
            np.abs(project(self.suspect.alignment @ inverse(homography), centre) - centre).max()
            < 0.02 * max(self.subject.size)
        )


def _band_pass(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5)
