"""From photos to the evidence for every link that could hold."""

from collections.abc import Sequence

import numpy as np

from phototrace.images import Photo
from phototrace.models.embedder import load_embedder
from phototrace.provenance.auto.compare import Reading
from phototrace.provenance.auto.describe import LOCAL_KINDS, describe_donation, describe_edits
from phototrace.provenance.auto.gather import gather
from phototrace.provenance.auto.scorer import Scores, load_scorer
from phototrace.provenance.auto.subject import Subject
from phototrace.provenance.descriptors import note_descriptors
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.geometry import inverse
from phototrace.provenance.links import Link
from phototrace.provenance.options import Options

NEGLIGIBLE = 0.02


def weigh_evidence(photos: Sequence[Photo], options: Options) -> Evidence:
    scorer = load_scorer(options.weights)
    subjects, readings = gather(photos, load_embedder(options.model), options.progress)
    note_descriptors([subject.keypoints.found.descriptors for subject in subjects])
    scores = scorer.score(readings)
    links = [
        _described(subjects, reading, one, *locate(subjects, reading, readings[at ^ 1]))
        for at, (reading, one) in enumerate(zip(readings, scores, strict=True))
    ]
    return evidence_of(links, scores, scorer.id)


def locate(subjects: list[Subject], reading: Reading, back: Reading) -> tuple[Link, Link]:
    """A reading as an edit and as a donation, in the full-size images' pixels and not yet scored."""
    source, target = subjects[reading.source], subjects[reading.target]
    homography = target.to_original @ reading.homography @ inverse(source.to_original)
    both = {"source": reading.source, "target": reading.target, "homography": homography.tolist(), "confidence": 0}
    return (
        Link(**both, region=target.box_of(reading.changed), source_region=source.box_of(back.changed)),
        Link(**both, kind="donor", region=target.box_of(reading.shared), source_region=source.box_of(back.shared)),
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
    subjects: list[Subject], reading: Reading, scores: Scores, as_edit: Link, as_donor: Link
) -> tuple[Link, Link]:
    source, target, homography = subjects[reading.source], subjects[reading.target], np.array(as_edit.homography)
    edits = describe_edits(reading, source, target, homography, scores.edits)
    unplaced = {} if any(edit.kind in LOCAL_KINDS for edit in edits) else {"region": None, "source_region": None}
    return (
        as_edit.model_copy(update={"edits": edits, **unplaced}),
        as_donor.model_copy(update={"edits": describe_donation(reading, source, homography)}),
    )
