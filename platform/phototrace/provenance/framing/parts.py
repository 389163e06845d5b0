"""Links for files that hold several pictures: collages and clips.

One picture in common is a donation, which joins no families. Two such files are versions only if they share most.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from phototrace.images import Box
from phototrace.provenance.evidence import Candidate
from phototrace.provenance.framing.matches import ALL_OF_IT, Matches, Pair
from phototrace.provenance.framing.pictures import Picture
from phototrace.provenance.framing.posts import FRAME_ADDED, led_by, placed, state_of, without_artefacts
from phototrace.provenance.framing.recutting import carried
from phototrace.provenance.links import ChangedRegion, Edit, Link


def pairs_of_versions(matches: Matches) -> dict[tuple[int, int], list[Pair]]:
    """For two collages or two clips that are versions of each other, the pictures that correspond."""
    found = {}
    for files, pairs in matches.by_files(matches.same()).items():
        if files[0] > files[1] or not all(map(matches.is_part, pairs[0])):
            continue
        is_clip = [one.seconds is not None for one in pairs[0]]
        pairs = pairs if all(is_clip) else matches.in_place(pairs)
        counted = [
            [one for one in matches.in_file[file] if not one.is_graphic] or matches.in_file[file] for file in files
        ]
        shared = [{pair[side] for pair in pairs}.intersection(counted[side]) for side in (0, 1)]
        is_most = any(len(some) > len(every) / 2 for some, every in zip(shared, counted, strict=True))
        if is_most and is_clip[0] == is_clip[1] and (is_clip[0] or min(map(len, shared)) > 1):
            found[files], found[files[::-1]] = pairs, [pair[::-1] for pair in pairs]
    return found


def as_version(matches: Matches, pairs: list[Pair]) -> Candidate:
    """One candidate for two files, from those of their pictures."""
    if pairs[0][0].seconds is not None:  # Neighbouring frames match too, but less well.
        pairs = [max(pairs, key=lambda pair: sum(_advantage(matches, one) for one in (pair, pair[::-1])))]
    root = fmean(matches.roots.get(one, 0) for one in matches.in_file[pairs[0][1].file])
    score = root + fmean(_advantage(matches, pair) for pair in pairs)
    first = matches.candidates[pairs[0]]
    others = [without_artefacts(matches, pair) for pair in pairs[1:]]
    link = _with_changes(first.as_edit, others, _new_panels(matches, pairs))
    return first.model_copy(update={"as_edit": link, "parent_score": score})


def donations(matches: Matches, pairs: list[Pair]) -> Iterator[tuple[Pair, Candidate]]:
    """For pairs of a part and a file with one picture, which come both ways round."""
    rivals: dict[Picture, dict[Picture, float]] = defaultdict(dict)
    for source, target in matches.same():
        if not (matches.is_part(source) and matches.is_part(target)):
            rivals[target][source] = matches.candidates[source, target].parent_score + _lean(matches, (source, target))

    def log_share(source: Picture, target: Picture, *also: float) -> float:
        ours = [score for one, score in rivals[target].items() if one.file == source.file]
        return float(np.logaddexp.reduce(ours) - np.logaddexp.reduce([*rivals[target].values(), *also]))

    for pair in pairs:
        ahead, back = (log_share(*ends, matches.roots[ends[1]]) for ends in (pair, pair[::-1]))
        if len(rivals[pair[0]]) == len(rivals[pair[1]]) == 1:
            ahead, back = (rivals[b][a] - matches.roots[b] for a, b in (pair, pair[::-1]))
        direction, one = math.exp(ahead - np.logaddexp(ahead, back)), matches.candidates[pair]
        odds = {"donated": one.same_photo * direction, "donor": one.same_photo * math.exp(log_share(*pair))}
        yield pair, one.model_copy(update=odds | {"same_photo": 0.0, "as_donor": _donation(matches, pair)})


def stills_of_different_frames(matches: Matches) -> list[Pair]:
    """Pairs that each came from a frame of their own, and so not from each other."""
    best: dict[Picture, Picture] = {}
    for source, target in sorted(matches.same(), key=lambda pair: matches.candidates[pair].parent_score):
        if source.seconds is not None:
            best[target] = source

    def is_nearer_its_frame(other: Picture, still: Picture) -> bool:
        own, rival = (matches.candidates[one, still].parent_score for one in (best[still], other))
        return own + FRAME_ADDED > rival

    stills = [(a, b) for a, b in matches.same() if a.seconds is None and b.seconds is None and a in best and b in best]
    apart = [(a, b) for a, b in stills if best[a] is not best[b] and best[a].file == best[b].file]
    return [(a, b) for a, b in apart if is_nearer_its_frame(a, b) and is_nearer_its_frame(b, a)]


def _advantage(matches: Matches, pair: Pair) -> float:
    return matches.candidates[pair].parent_score - matches.roots[pair[1]]


def _lean(matches: Matches, pair: Pair) -> float:
    """Photos go into collages, and stills come out of clips, more often than the reverse."""
    for sign, (source, target) in ((1, pair), (-1, pair[::-1])):
        is_usual = source.seconds is not None or (target.seconds is None and matches.is_part(target))
        if is_usual and matches.covered((source, target)) > ALL_OF_IT:
            return sign * FRAME_ADDED
    return 0.0


def _donation(matches: Matches, pair: Pair) -> Link:
    (source, target), link = pair, without_artefacts(matches, pair)
    if source.seconds is not None:
        edit = Edit(kind="still", amount=f"the frame at {clock(source.seconds)}")
    elif target.seconds is not None:
        edit = Edit(kind="still", amount=f"shown in the clip at {clock(target.seconds)}")
    elif matches.is_part(target):
        edit = Edit(kind="panel", amount=f"the photo lies {placed(target.box)}; {state_of(link)}")
    else:
        edit = Edit(kind="panel", amount=f"cut from the panel {placed(source.box)}")
    if _lean(matches, pair) > 0:
        usual = "stills are taken from clips" if edit.kind == "still" else "photos are put into collages"
        link = link.model_copy(update={"reasons": led_by(f"{usual} more often than the reverse", link)})
    where = {"region": target.box, "source_region": source.box, "direction_confidence": None}
    return link.model_copy(update=where | {"kind": "donor", "edits": (edit, *link.edits)})


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 2), 60)
    return f"{minutes:.0f}:{rest:05.2f}"


def _new_panels(matches: Matches, pairs: list[Pair]) -> list[Box]:
    """The target's panels that stand where the source has another photo."""
    theirs, matched = carried(matches, pairs[0]), {target for _, target in pairs}
    ours = [one.panel for one in matches.in_file[pairs[0][1].file] if one.panel and one not in matched]
    return [panel for panel in ours if any(panel.shared_area(x) > 0.9 * max(panel.area, x.area) for x in theirs)]


def _with_changes(link: Link, others: list[Link], replaced: list[Box]) -> Link:
    outlines = [((a, b), (c, b), (c, d), (a, d)) for a, b, c, d in (box.corners for box in replaced)]
    more = [*(one for other in others for one in other.regions), *(ChangedRegion(outline=x) for x in outlines)]
    if not more:
        return link
    regions = (*link.regions, *more)
    points = np.vstack([one.outline for one in regions])
    edits = [x.model_copy(update={"amount": x.amount.split("; ")[0]}) if x.kind == "frame" else x for x in link.edits]
    edits.append(Edit(kind="changed", amount="within a panel of the collage"))
    where = {"region": Box.from_corners(*points.min(0), *points.max(0)), "source_region": None}
    return link.model_copy(update=where | {"regions": regions, "edits": tuple(edits)})
