"""From photos to the evidence for every link that could hold."""

from collections.abc import Sequence

import numpy as np

from phototrace.images import Photo
from phototrace.matching.geometry import inverse
from phototrace.matching.pyramid import Pyramid
from phototrace.models.embedder import load_embedder
from phototrace.provenance.compare import Comparison
from phototrace.provenance.comparisons import gather
from phototrace.provenance.descriptors import note_descriptors
from phototrace.provenance.edit_names import LOCAL_KINDS, describe_donation, describe_edits
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.links import Link
from phototrace.provenance.options import Options
from phototrace.provenance.scorer import Scores, load_scorer

NEGLIGIBLE = 0.02


def score_candidates(photos: Sequence[Photo], options: Options) -> Evidence:
    scorer = load_scorer(options.weights)
    pyramids, comparisons = gather(photos, load_embedder(options.model), options.progress)
    note_descriptors([pyramid.coarse.keypoints.descriptors for pyramid in pyramids])
    scores = scorer.score(comparisons)
    links = [
        _described(pyramids, comparison, one, *locate(pyramids, comparison, comparisons[at ^ 1]))
        for at, (comparison, one) in enumerate(zip(comparisons, scores, strict=True))
    ]
    return evidence_of(links, scores, scorer.id)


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
    return Evidence(candidates=tuple(candidates), root_scores=roots, scorer=scorer)


def _described(
    pyramids: list[Pyramid], comparison: Comparison, scores: Scores, as_edit: Link, as_donor: Link
) -> tuple[Link, Link]:
    source, target, homography = pyramids[comparison.source], pyramids[comparison.target], np.array(as_edit.homography)
    edits = describe_edits(comparison, source, target, homography, scores.edits)
    unplaced = {} if any(edit.kind in LOCAL_KINDS for edit in edits) else {"region": None, "source_region": None}
    return (
        as_edit.model_copy(update={"edits": edits, **unplaced}),
        as_donor.model_copy(update={"edits": describe_donation(comparison, source, homography)}),
    )
