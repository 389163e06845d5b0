"""The evidence for a large case that has gained a few images, from the old evidence and the newcomers' neighbours."""

from collections.abc import Sequence

import numpy as np

from phototrace.images import Photo
from phototrace.matching.pyramid import Pyramid
from phototrace.parallel import map_threads
from phototrace.provenance.comparing.grouping import votes_for
from phototrace.provenance.evidence import Evidence
from phototrace.provenance.framing.weigh_files import weigh_files
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.provenance.options import Options
from phototrace.provenance.scoring.scorer import load_scorer

NEIGHBOURS, OTHER_FAMILIES = 8, 4
WORTH_SAVING = 0.5
"""Past this share of the case, all of it is compared again, which gives what a new graph of the same files would."""


def extend_evidence(earlier: ProvenanceGraph, photos: Sequence[Photo], options: Options) -> Evidence | None:
    """By position in `photos`, which are distinct pictures. None where the old evidence is of no use."""
    position = {photo.sha256: at for at, photo in enumerate(photos)}
    copies = {link.target for link in earlier.links if link.kind == "copy"}
    moved = [-1 if at in copies else position.get(node.sha256, -1) for at, node in enumerate(earlier.nodes)]
    new = set(range(len(photos))) - set(moved)
    if earlier.evidence is None or earlier.evidence.scorer != load_scorer(options.weights).id:
        return None
    is_intact = all(moved[at] >= 0 for at in earlier.evidence.root_scores)
    if not (new and is_intact) or len(new) + NEIGHBOURS > WORTH_SAVING * len(photos):
        return None
    chosen = sorted(new | _neighbours(earlier, moved, new, photos, options))
    if len(chosen) > WORTH_SAVING * len(photos):
        return None
    fresh = weigh_files([photos[at] for at in chosen], options).renumbered(chosen)
    return _merged(earlier.evidence.renumbered(moved), fresh, new)


def _neighbours(
    earlier: ProvenanceGraph, moved: list[int], new: set[int], photos: Sequence[Photo], options: Options
) -> set[int]:
    """Each newcomer's nearest, and the nearest of other families; with their parents, whom a newcomer must beat."""
    found = map_threads(lambda one: Pyramid(one).coarse.keypoints, photos, "Finding keypoints", options.progress)
    family = {moved[at]: number for number, one in enumerate(earlier.families) for at in one.members}
    near: set[int] = set()
    for at in new:
        ranked = [
            other for other in np.argsort(-votes_for(found[at], found), kind="stable").tolist() if other not in new
        ]
        firsts = {family[other]: other for other in reversed(ranked)}
        near.update(ranked[:NEIGHBOURS], sorted(firsts.values(), key=ranked.index)[: OTHER_FAMILIES + 1])
    return near | {moved[link.source] for link in earlier.links if moved[link.target] in near}


def _merged(old: Evidence, fresh: Evidence, new: set[int]) -> Evidence:
    """Scores count only against their target's others, so the fresh are shifted to agree on its best old parent."""
    before = {one.as_edit.ends: one.parent_score for one in old.candidates}
    shifts = {at: old.root_scores.get(at, root) - root for at, root in fresh.root_scores.items()}
    for one in sorted((x for x in fresh.candidates if x.as_edit.ends in before), key=lambda x: before[x.as_edit.ends]):
        shifts[one.as_edit.target] = before[one.as_edit.ends] - one.parent_score
    added = (
        one.model_copy(update={"parent_score": one.parent_score + shifts.get(one.as_edit.target, 0)})
        for one in fresh.candidates
        if new.intersection(one.as_edit.ends)
    )
    return Evidence(
        candidates=(*old.candidates, *added),
        root_scores=fresh.root_scores | old.root_scores,
        scorer=old.scorer,
        related=(*old.related, *(one for one in fresh.related if new.intersection(one.nodes))),
        left_out=old.left_out or fresh.left_out,
    )
