"""Holding the scorer's word on how two pictures are related to what is physically possible.

It learnt from made edits and made shots, and may take any unfamiliar difference for a second shot.
"""

import math
from collections import defaultdict
from dataclasses import replace

import cv2
import networkx as nx
import numpy as np

from phototrace.provenance.comparing.compare import Comparison
from phototrace.provenance.comparing.comparisons import PLAINLY_FOUND
from phototrace.provenance.links import EditKind, Link
from phototrace.provenance.scoring.scorer import Scores

UNCOVERED = 0.85
"""The most confidence in a link of a kind that the evidence has not been shown to cover."""
WHOLLY_COVERED, ZOOMED = 0.99, 0.6
ALIKE = 0.4
CUT_OUT = 0.7
AS_GOOD = 0.03
BRACKET_LEVELS, BRACKET_RECOVERED = 60, 0.02
STILL_LEVELS, STILL_PIXELS, PASSERS_BY = 4, 0.08, 0.1


def reviewed(ahead: Comparison, back: Comparison, scores: Scores, reverse: Scores) -> Scores:
    impossible = scores.same_scene * (not _could_be_two_shots(ahead, back, scores))
    impossible += scores.common_source * (not _could_be_siblings(ahead, back, scores, reverse))
    if impossible > 0.3 and not scores.is_version:
        is_whole = not ahead.partial and max(one.features["canvas.covered"] for one in (ahead, back)) > 0.95
        is_whole = is_whole and not _is_cut_out(ahead, back)
        edits: dict[EditKind, float] = {
            **scores.edits,
            "redrawn": min(scores.edits["redrawn"], 0.5),
            "local change": 0.5,
        }
        scores = replace(scores, same_scene=0, common_source=0)
        return replace(scores, same_photo=UNCOVERED, edits=edits) if is_whole else scores
    scores = _pooled(scores, reverse)
    if scores.is_version and _is_cut_out(ahead, back):
        donated = scores.same_photo * min(1, (scores.donated + 0.2) / (reverse.donated + 0.2))
        return replace(scores, same_photo=0, donated=donated, donor=donated)
    # Frames of a burst or a film can differ as a redrawing does.
    return replace(scores, same_photo=min(scores.same_photo, UNCOVERED)) if scores.edits["redrawn"] > 0.5 else scores


def redrawn_with_their_kin(comparisons: list[Comparison], scores: list[Scores], links: list[Link]) -> list[Scores]:
    """Where most steps of a family were drawn anew, one that seems an ordinary edit is likelier drawn too."""
    odds = {(one.source, one.target): x.edits["redrawn"] for one, x in zip(comparisons, scores, strict=True)}
    steps, kin = nx.Graph([link.ends for link in links if link.kind == "edit"]), set[int]()
    for family in nx.connected_components(steps):
        if np.mean([odds[ends] > 0.5 for ends in steps.edges(family)]) > 0.5:
            kin |= family
    plain = {
        frozenset((x.source, x.target)) for x in comparisons if x.features.get("pieces.correlation", 0) > PLAINLY_FOUND
    }

    def revised(one: Comparison, odds: Scores) -> Scores:
        if kin.isdisjoint(ends := (one.source, one.target)):
            return odds
        if odds.is_version:
            return as_redrawn(odds, min(odds.same_photo, UNCOVERED))
        # What a generator adds is smooth and new, and loosely resembles something in most photos.
        is_loose = "pieces.correlation" in one.features and frozenset(ends) not in plain
        return replace(odds, donated=0, donor=0) if is_loose else odds

    return list(map(revised, comparisons, scores, strict=True))


def as_redrawn(scores: Scores, same_photo: float) -> Scores:
    """To be weighed as a redrawing, though it is called one only on the scorer's own word."""
    return replace(scores, same_photo=same_photo, edits={**scores.edits, "redrawn": max(scores.edits["redrawn"], 0.6)})


def witnessed(comparisons: list[Comparison], scores: list[Scores]) -> list[bool]:
    """Whether a third picture bears on each change: it holds the pasted piece, or it is the host without it."""
    changed: dict[int, np.ndarray] = {}
    for one, odds in zip(comparisons, scores, strict=True):
        if odds.is_version:
            changed[one.target] = changed.get(one.target, 0) | one.changed
    return [
        "added" in one.origins
        if odds.is_version
        else one.target in changed and cv2.mean(changed[one.target], one.shared)[0] > 0.5
        for one, odds in zip(comparisons, scores, strict=True)
    ]


def among_rivals(comparisons: list[Comparison], scores: list[Scores]) -> list[Scores]:
    """A donor is sure only if its piece matches plainly, no other image holds it as well, and a host lacks it."""
    offers = defaultdict(list)
    for one, odds in zip(comparisons, scores, strict=True):
        if odds.donated > 0.5:
            offers[one.target].append(one)

    def has_rival(one: Comparison) -> bool:
        as_good = one.features.get("pieces.correlation", 0.0) - AS_GOOD
        others = (x for x in offers[one.target] if x is not one and (x.shared & one.shared).any())
        return any(x.features.get("pieces.correlation", 0.0) >= as_good for x in others)

    def doubted(one: Comparison, odds: Scores, has_host: bool) -> Scores:
        is_plain = one.features.get("pieces.correlation", 0.0) > PLAINLY_FOUND
        if odds.donated <= 0.5 or (is_plain and has_host and not has_rival(one)):
            return odds
        return replace(odds, donor=float(np.interp(odds.donor, (0, 0.5, 1), (0, 0.5, UNCOVERED))))

    scores = list(map(doubted, comparisons, scores, witnessed(comparisons, scores), strict=True))
    return _with_best_of_near_copies(comparisons, scores)


def _with_best_of_near_copies(comparisons: list[Comparison], scores: list[Scores]) -> list[Scores]:
    """Near-copies of a donor or a composite share out the odds of a paste. The likeliest pair stands for them all."""
    pastes = nx.Graph()
    for at, (one, odds) in enumerate(zip(comparisons, scores, strict=True)):
        if odds.donated > UNCOVERED:
            pastes.add_edge(("from", one.source), ("into", one.target), row=at)
    for members in nx.connected_components(pastes):
        rows = [at for *_, at in pastes.edges(members, data="row")]
        best, together = max(rows, key=lambda at: (scores[at].donor, at)), sum(scores[at].donor for at in rows)
        if scores[best].donor < 0.5 <= together:
            scores[best] = replace(scores[best], donor=0.5)
    return scores


def _is_cut_out(ahead: Comparison, back: Comparison) -> bool:
    """Only a small part is shared, and it has moved or changed size."""
    changed = min(one.features["region.changed_share"] for one in (ahead, back))
    return changed > CUT_OUT and min(one.features["canvas.covered"] for one in (ahead, back)) < 0.8


def _could_be_two_shots(ahead: Comparison, back: Comparison, scores: Scores) -> bool:
    shift, recovered, parallax = (
        math.exp(max(one.features[name] for one in (ahead, back)))
        for name in ("tone.luma_shift", "tone.recovered_highlights", "geometry.parallax")
    )
    if ahead.partial or shift > BRACKET_LEVELS:
        return not ahead.partial and recovered > BRACKET_RECOVERED
    least, most = sorted(one.features["canvas.covered"] for one in (ahead, back))
    has_moved = most < WHOLLY_COVERED or least < ZOOMED
    is_fixed = shift < STILL_LEVELS and parallax < STILL_PIXELS and ahead.features["region.changed_share"] < PASSERS_BY
    return ahead.features["overview.alike"] > ALIKE and (has_moved or (is_fixed and scores.same_scene > UNCOVERED))


def _could_be_siblings(ahead: Comparison, back: Comparison, scores: Scores, reverse: Scores) -> bool:
    """Each must hold something that the other cannot have given: more of the scene, or lettering of its own."""
    has_more = [one.features["canvas.covered"] < WHOLLY_COVERED for one in (ahead, back)]
    is_lettered = [one.edits["added text"] > 0.5 for one in (scores, reverse)]
    return all(more or lettered for more, lettered in zip(has_more, is_lettered, strict=True))


def _pooled(scores: Scores, reverse: Scores) -> Scores:
    """A large piece may be read as the same photo or as a paste. Doubt about which is no doubt that they are linked."""
    pasted, likelier = scores.donated + reverse.donated, max(scores.donated, reverse.donated)
    linked = min(1, scores.same_photo + pasted)
    if scores.same_photo >= pasted:
        return replace(scores, same_photo=linked)
    donated = scores.donated * (linked / likelier if likelier <= 0.5 else 1)
    donor = min(donated, scores.donor * donated / max(scores.donated, 1e-9))
    return replace(scores, same_photo=min(scores.same_photo, 0.5), donated=donated, donor=donor)
