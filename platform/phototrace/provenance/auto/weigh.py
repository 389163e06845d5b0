"""From photos to the evidence for every link that could hold."""

from collections.abc import Sequence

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
    note_descriptors([subject.keypoints.descriptors for subject in subjects])
    scores = scorer.score(readings)
    candidates = (
        _candidate(subjects, reading, readings[at ^ 1], scores[at])
        for at, reading in enumerate(readings)
        if max(scores[at].same_photo, scores[at].donated, scores[at ^ 1].donated) > NEGLIGIBLE
    )
    roots = {reading.target: one.root for reading, one in zip(readings, scores, strict=True)}
    return Evidence(candidates=tuple(candidates), root_scores=roots, scorer=scorer.id)


def _candidate(subjects: list[Subject], reading: Reading, back: Reading, scores: Scores) -> Candidate:
    source, target = subjects[reading.source], subjects[reading.target]
    homography = target.to_original @ reading.homography @ inverse(source.to_original)
    both = {"source": reading.source, "target": reading.target, "homography": homography.tolist()}
    edits = describe_edits(reading, source, target, homography, scores.edits)
    is_local = any(edit.kind in LOCAL_KINDS for edit in edits)
    as_edit = Link(
        **both,
        confidence=scores.same_photo,
        edits=edits,
        region=target.box_of(reading.changed) if is_local else None,
        source_region=source.box_of(back.changed) if is_local else None,
    )
    as_donor = Link(
        **both,
        confidence=scores.donor,
        kind="donor",
        edits=describe_donation(reading, source, homography),
        region=target.box_of(reading.shared),
        source_region=source.box_of(back.shared),
    )
    return Candidate(
        as_edit=as_edit,
        as_donor=as_donor,
        same_photo=scores.same_photo,
        parent_score=scores.parent,
        donated=scores.donated,
    )
