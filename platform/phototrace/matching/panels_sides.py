"""The upright rectangles in an image whose sides could be where a photo meets its frame, or another photo."""

import cv2
import numpy as np

RUN = 4
"""Pixels averaged along a line, which quietens the noise that compression leaves beside an edge."""
MOST_LINES = 22
SHORTEST_SIDE = 40
FAINTEST_STEP, EVEN, VARIED = 4, 2, 9
"""In levels of 255."""
SEAM, FRAMED, EVEN_SHARE = (0.9, 0.8, 0.69), 0.6, 0.92
"""Shares of a side's length. A seam needs less where the picture varies on one side of it, or on both."""
SHARP, SOLID, FADING, NO_SIDE = 0, 1, 5, 25
"""Grades of a side. A fading one has a frame beyond it but no step, as where a white sky meets a white page."""


def find_rectangles(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 4) as left, top, right and bottom; and for each the sum of its sides' grades."""
    height, width = image.shape[:2]
    rows = _Lines(cv2.resize(image, (width // RUN, height), interpolation=cv2.INTER_AREA))
    columns = _Lines(cv2.transpose(cv2.resize(image, (width, height // RUN), interpolation=cv2.INTER_AREA)))
    xs, ys = columns.places, rows.places
    if len(xs) == len(ys) == 2:
        return np.empty((0, 4), int), np.empty(0, int)
    (tops, bottoms), (lefts, rights) = rows.grades(xs), columns.grades(ys)
    # Indexed by top, bottom, left and right.
    grades = (tops[:, None] + bottoms[None]) + (lefts[:, None] + rights[None]).transpose(2, 3, 0, 1)
    top, bottom, left, right = np.nonzero(grades < 3 * FADING)
    return np.stack([xs[left], ys[top], xs[right], ys[bottom]], 1), grades[top, bottom, left, right]


class _Lines:
    """The rows at which a panel could start or end: those along which the colour steps sharply for a good way."""

    def __init__(self, image: np.ndarray) -> None:
        padded = cv2.copyMakeBorder(image, 4, 4, 0, 0, cv2.BORDER_REPLICATE)
        steps = _gap(padded[1:], padded[:-1])  # Row 3 is the image's top edge.
        here, beyond = steps[3:-3], np.minimum(steps[1:-5], steps[5:-1])
        # A resized edge may be shared evenly between two rows, so nearly the steepest counts as the steepest.
        steepest = np.maximum(steps[2:-4], steps[4:-2])
        stepped = (here >= FAINTEST_STEP) & (here - here // 3 > beyond) & (here >= steepest - steepest // 6)
        runs = np.count_nonzero(cv2.boxFilter(stepped.view(np.uint8), -1, (15, 1), normalize=False) >= 12, axis=1)
        self.places = _longest(runs * (runs > 0.04 * image.shape[1]))
        self.stepped, self.ringing = stepped[self.places], EVEN + here[self.places] // 16
        self.before, self.after = (padded[self.places + np.array(rows)[:, None]] for rows in ((3, 2, 1), (4, 5, 6)))

    def grades(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(lines, starts, ends): each stretch of each line as a panel's first side, and as its last."""
        start, end = ends[:, None] / RUN, ends[None] / RUN
        spare = np.maximum(end - start, 0) * 0.04 + 0.5  # For rounded corners.
        first, last = (np.rint(x).astype(int).clip(0, self.stepped.shape[1]) for x in (start + spare, end - spare))

        def mean(values: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(values), values.shape[1] + 1))
            values.cumsum(1, float, sums[:, 1:])
            return (sums[:, last] - sums[:, first]) / np.maximum(last - first, 1)

        stepped, shades = mean(self.stepped), (self.before[1].mean(2), self.after[1].mean(2))
        # Both sides of a seam vary along it. Those of a door or a pole do not.
        varied = sum(mean(shade**2) - mean(shade) ** 2 > VARIED**2 for shade in shades)
        seam = stepped > np.take(SEAM, varied)
        graded = []
        for outside, border in ((self.before, 0), (self.after, -1)):
            framed = mean(_unevenness(outside) <= self.ringing) > EVEN_SHARE
            solid = seam | (framed & (stepped > FRAMED))
            sharp = solid & (stepped > np.where(varied == 2, SEAM[1], SEAM[0]))
            grades = np.select([sharp, solid, framed], [SHARP, SOLID, FADING], NO_SIDE)
            grades[border] = SHARP
            grades[:, ends[None] - ends[:, None] < SHORTEST_SIDE] = NO_SIDE
            graded.append(grades.astype(np.uint8))
        return graded[0], graded[1]


def _unevenness(strips: np.ndarray) -> np.ndarray:
    """Nothing on flat colour or a gradient. It is that of the evenest row, since a gutter may be thin."""
    shades = [cv2.cvtColor(rows, cv2.COLOR_RGB2GRAY) for rows in strips]
    return np.min([cv2.absdiff(shade, cv2.blur(shade, (5, 1))) for shade in shades], 0)


def _longest(lengths: np.ndarray) -> np.ndarray:
    """With the image's own two edges."""
    chosen = [0, len(lengths) - 1]
    for place in np.argsort(-lengths, kind="stable")[: min(3 * MOST_LINES, np.count_nonzero(lengths))].tolist():
        if len(chosen) < MOST_LINES + 2 and all(abs(place - other) > 1 for other in chosen):
            chosen.append(place)
    return np.sort(chosen)


def _gap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.absdiff(a, b), np.full((1, 3), 0.4))
