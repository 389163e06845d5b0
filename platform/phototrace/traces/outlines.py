"""From a mask at any size to polygons in the full-size picture."""

import cv2
import numpy as np

from phototrace.images import Outline
from phototrace.matching.geometry import Size


def outlines_of(mask: np.ndarray, size: Size) -> tuple[Outline, ...]:
    """One for each separate patch, largest first. The mask spans the whole picture."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    polygons = [cv2.approxPolyDP(one, 1, True)[:, 0] for one in sorted(contours, key=cv2.contourArea, reverse=True)]
    zoom = np.array(size) / mask.shape[::-1]
    return tuple(as_outline((polygon + 0.5) * zoom, size) for polygon in polygons if len(polygon) > 2)


def as_outline(points: np.ndarray, size: Size) -> Outline:
    return tuple((x, y) for x, y in np.rint(points).astype(int).clip(0, size).tolist())
