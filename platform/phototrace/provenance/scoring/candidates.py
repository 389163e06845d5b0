"""From photos to the evidence for every link that could hold."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from phototrace.images import Photo
from phototrace.matching.geometry import inverse
from phototrace.matching.pyramid import Pyramid
from phototrace.parallel import map_threads
from phototrace.provenance.comparing.compare import Comparison
from phototrace.provenance.comparing.comparisons import gather
from phototrace.provenance.descriptors import note_descriptors
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.links import ChangedRegion, Link, Related
from phototrace.provenance.options import Options
from phototrace.provenance.scoring.change_names import name_changes
from phototrace.provenance.scoring.content import Content
from phototrace.provenance.scoring.dense_links import compare_densely, with_dense_match
from phototrace.provenance.scoring.direction import Side, weigh_direction
from phototrace.provenance.scoring.edit_names import describe_donation, describe_edits
from phototrace.provenance.scoring.outlines import outlines_of
from phototrace.provenance.scoring.reasons import reasons_for
from phototrace.provenance.scoring.relations import UNCOVERED, among_rivals, redrawn_with_their_kin, reviewed, witnessed
from phototrace.provenance.scoring.scorer import Scorer, Scores, load_scorer
from phototrace.provenance.solving.solve import MOST_CONFIDENCE, solve
from phototrace.provenance.solving.trees import Ends

NEGLIGIBLE = 0.02
IN_DOUBT = 0.98
SMALL_CHANGE = 0.12
SMALL_CASE = 9
"""Up to this many images, content is weighed for every local change that no third picture bears out."""


def score_candidates(photos: Sequence[Photo], options: Options) -> Evidence:
    """From cheap to dear: keypoints and pixels first, and the backbone only for what they leave apart or in doubt."""
    scorer = load_scorer(options.weights)
    pyramids, comparisons = gather(photos, options.progress)
    note_descriptors([pyramid.coarse.keypoints.descriptors for pyramid in pyramids])
    content, scores = Content(pyramids, options.progress), _score(scorer, comparisons)
    comparisons, dense = compare_densely(pyramids, comparisons, scores, content, options.progress)
    if dense:
        scores = _score(scorer, comparisons)
        matches = [dense.get(frozenset((one.source, one.target))) for one in comparisons]
        scores = [with_dense_match(scores[at], scores[at ^ 1], x) if x else scores[at] for at, x in enumerate(matches)]
    located = [locate(pyramids, one, comparisons[at ^ 1]) for at, one in enumerate(comparisons)]
    likely = solve(evidence_of(located, scores))
    scores = redrawn_with_their_kin(comparisons, scores, likely)
    witnesses = witnessed(comparisons, scores)
    doubted = _in_doubt(comparisons, scores, witnesses, likely, len(photos) <= SMALL_CASE)
    images = {end for ends in doubted for end in ends}
    content.look_at(images)
    traces = [content.traces.get(one.target) for one in comparisons]
    sides = list(map(Side, comparisons, scores, traces, witnesses, strict=True))
    if len(photos) <= SMALL_CASE:
        _add_close_ups(sides, doubted, content)
    links = [_described(pyramids, sides[at], sides[at ^ 1], *both) for at, both in enumerate(located)]
    for at in range(0, len(sides), 2):
        if images.issuperset(located[at][0].ends) and _rests_on_looks(comparisons[at], scores[at]):
            scores[at], scores[at + 1], confidence = weigh_direction(sides[at], sides[at + 1])
            # A redrawing is never sure. The doubts along a chain share their causes, and add up to no certainty.
            ceiling = {"direction_confidence": max(UNCOVERED, confidence * (scores[at].same_photo > UNCOVERED))}
            links[at : at + 2] = [(edit.model_copy(update=ceiling), donation) for edit, donation in links[at : at + 2]]
    evidence = evidence_of(links, among_rivals(comparisons, scores), scorer.id)
    return evidence.model_copy(update={"left_out": content.left_out})


def _score(scorer: Scorer, comparisons: list[Comparison]) -> list[Scores]:
    raw = scorer.score(comparisons)
    return [reviewed(one, comparisons[at ^ 1], raw[at], raw[at ^ 1]) for at, one in enumerate(comparisons)]


def _in_doubt(
    comparisons: list[Comparison], scores: list[Scores], witnesses: list[bool], links: list[Link], is_small: bool
) -> set[Ends]:
    """The links whose traces are worth looking for."""
    row, doubted = {(one.source, one.target): at for at, one in enumerate(comparisons)}, set[Ends]()
    for link in links:
        if (at := row.get(link.ends)) is not None and _rests_on_looks(comparisons[at], scores[at]):
            is_unsure = (link.direction_confidence or 0) < IN_DOUBT
            doubted |= {link.ends} if is_unsure or (is_small and not witnesses[at]) else set()
    return doubted


def _add_close_ups(sides: list[Side], doubted: set[Ends], content: Content) -> None:
    def is_small(side: Side) -> bool:
        _, _, width, height = cv2.boundingRect(side.disputed)
        return (
            side.traces is not None and not side.is_witnessed and 0 < width * height < SMALL_CHANGE * side.disputed.size
        )

    chosen = [at for at, one in enumerate(sides) if (one.comparison.source, one.comparison.target) in doubted]
    rows = [row for at in chosen if is_small(sides[at]) and is_small(sides[at ^ 1]) for row in (at, at ^ 1)]
    found = map_threads(lambda row: content.close_up(sides[row].comparison.target, sides[row].disputed), rows)
    for row, close_up in zip(rows, found, strict=True):
        sides[row] = replace(sides[row], close_up=close_up)


def _rests_on_looks(comparison: Comparison, scores: Scores) -> bool:
    """Crops, turns and tone edits lose something, which shows their order. A local change or a redrawing need not."""
    return not scores.is_version or scores.edits["redrawn"] >= 0.5 or bool(comparison.changed.any())


def locate(pyramids: list[Pyramid], comparison: Comparison, back: Comparison) -> tuple[Link, Link]:
    """A comparison as an edit and as a donation, in the full-size images' pixels and not yet scored."""
    source, target = pyramids[comparison.source], pyramids[comparison.target]
    homography = target.to_original @ comparison.homography @ inverse(source.to_original)
    both = {
        "source": comparison.source,
        "target": comparison.target,
        "homography": homography.tolist(),
        "confidence": 0,
    }
    return (
        Link(**both, region=target.box_of(comparison.changed), source_region=source.box_of(back.changed)),
        Link(**both, kind="donor", region=target.box_of(comparison.shared), source_region=source.box_of(back.shared)),
    )


def evidence_of(links: Sequence[tuple[Link, Link]], scores: Sequence[Scores], scorer: str = "") -> Evidence:
    candidates = (
        Candidate(
            as_edit=as_edit,
            as_donor=as_donor,
            same_photo=one.same_photo,
            parent_score=one.parent,
            donated=one.donated,
            donor=one.donor,
        )
        for at, ((as_edit, as_donor), one) in enumerate(zip(links, scores, strict=True))
        if max(one.same_photo, one.donated, scores[at ^ 1].donated) > NEGLIGIBLE
    )
    roots = {as_edit.target: one.root for (as_edit, _), one in zip(links, scores, strict=True)}
    related = (
        Related(nodes=(link.source, link.target), relation=relation, confidence=round(min(odds, MOST_CONFIDENCE), 3))
        for (link, _), one in zip(links, scores, strict=True)
        for relation, odds in [one.relation]
        if link.source < link.target and odds > 0.5 and not one.is_version
    )
    return Evidence(candidates=tuple(candidates), root_scores=roots, scorer=scorer, related=tuple(related))


def _described(pyramids: list[Pyramid], ahead: Side, back: Side, as_edit: Link, as_donor: Link) -> tuple[Link, Link]:
    comparison, odds, homography = ahead.comparison, ahead.scores.edits, np.array(as_edit.homography)
    source, target = pyramids[comparison.source], pyramids[comparison.target]
    regions, local = name_changes(ahead, source, target)
    edits = describe_edits(comparison, source, target, homography, odds, local)
    reasons = reasons_for(ahead, back, source, target, edits if ahead.scores.is_version else ())
    edit: dict[str, object] = {"edits": edits, "regions": regions, "reasons": reasons}
    edit |= {} if regions else {"region": None, "source_region": None}
    edit |= {"direction_confidence": UNCOVERED} if ahead.scores.same_photo <= UNCOVERED else {}
    donation = {"edits": describe_donation(comparison, source, homography), "reasons": reasons}
    if ahead.scores.donated > NEGLIGIBLE:
        pieces = outlines_of(comparison.shared, target, np.zeros_like(comparison.shared))
        donation["regions"] = tuple(ChangedRegion(outline=outline, change="added") for outline in pieces)
    return as_edit.model_copy(update=edit), as_donor.model_copy(update=donation)
