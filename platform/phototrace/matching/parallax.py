"""Telling an edit from another shot of the scene. An edit moves all keypoints alike; a camera that moves does not."""

import cv2
import numpy as np

from phototrace.matching.geometry import Homography, is_plausible, project, size_of
from phototrace.matching.keypoints import Keypoints, PointMatch, Viewed, distinctive_matches, similarities

PLAIN_MATCH = 0.87
REACH = 0.12
"""How far a match may lie from its expected place, as a share of the view's side."""
MIN_MATCHES = 14
MIN_RIGID_MATCHES = 50
UNMOVED = 0.008
REFIT_GAIN = 1.15


def widen(ours: Viewed, theirs: Viewed, match: PointMatch) -> tuple[PointMatch, float]:
    """The match refitted over the whole picture if that explains more, and the share of keypoints with parallax."""
    a, b = _matches_near(ours, theirs, match.homography)
    if len(a) < MIN_MATCHES:
        return match, 0
    slack = 0.8 * np.maximum(np.abs(a.frames / b.frames), 1) + 0.06 * np.abs(a.frames)
    errors = _errors(match.homography, a, b)
    refit, _ = cv2.findHomography(b.points, a.points, cv2.RANSAC, float(np.median(slack)), maxIters=200)
    if refit is not None and is_plausible(refit, size_of(theirs.view), size_of(ours.view)):
        fits = np.abs(refitted := _errors(refit, a, b)) <= slack
        if fits.sum() >= max(MIN_MATCHES, REFIT_GAIN * np.count_nonzero(np.abs(errors) <= slack)):
            match, errors = PointMatch(refit, b.points[fits], a.points[fits]), refitted
    return match, np.count_nonzero((np.abs(errors) > slack) & _shared_by_neighbour(a, errors)) / (len(a) + 10)


def has_camera_moved(ours: Viewed, theirs: Viewed) -> bool:
    """Whether many sharp details all moved, along the lines that two views of one rigid scene allow."""
    if min(len(ours.keypoints), len(theirs.keypoints)) < MIN_RIGID_MATCHES:
        return False
    here, there = distinctive_matches(ours.keypoints, theirs.keypoints)
    if len(here) < MIN_RIGID_MATCHES:
        return False
    a, b = ours.keypoints.points[here], theirs.keypoints.points[there]
    _, fits = cv2.findFundamentalMat(a, b, cv2.FM_RANSAC, 1.0, 0.99, 300)
    if fits is None or (rigid := fits.ravel() > 0).sum() < MIN_RIGID_MATCHES:
        return False
    moves = np.linalg.norm(a[rigid] / size_of(ours.view) - b[rigid] / size_of(theirs.view), axis=1)
    _, on_a_plane = cv2.findHomography(a[rigid], b[rigid], cv2.RANSAC, 2.0, maxIters=200)
    return bool((moves < UNMOVED).mean() < 0.2 and (on_a_plane is None or on_a_plane.mean() < 0.75))


def _matches_near(ours: Viewed, theirs: Viewed, homography: Homography) -> tuple[Keypoints, Keypoints]:
    scores = similarities(theirs.keypoints, ours.keypoints)
    best = scores.argmax(1)
    plain = scores[np.arange(len(best)), best] > PLAIN_MATCH
    a, b = ours.keypoints[best[plain]], theirs.keypoints[plain]
    near = np.abs(_errors(homography, a, b)) < REACH * max(size_of(ours.view))
    return a[near], b[near]


def _errors(homography: Homography, a: Keypoints, b: Keypoints) -> np.ndarray:
    """Complex, in our view's pixels."""
    return (project(homography, b.points) - a.points) @ (1, 1j)


def _shared_by_neighbour(keypoints: Keypoints, errors: np.ndarray) -> np.ndarray:
    """Parallax moves neighbours together. A keypoint that was only placed badly is alone in its error."""
    places = keypoints.points.view(np.complex64)
    distances = np.abs(places - places.T)
    neighbours = np.where(distances > 3, distances, np.inf).argmin(1)
    return np.abs(errors - errors[neighbours]) < 0.5 * np.abs(errors)
