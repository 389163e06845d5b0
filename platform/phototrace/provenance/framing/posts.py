"""What the frames round two pictures of one photo say about their order.

A frame is added far more often than it is cut away to the pixel. An image that has another's frame came by way of
it. Two images that each have writing that the other lacks came from a third.
"""

import math
from functools import cache

import numpy as np

from phototrace.images import Box
from phototrace.matching.geometry import covered_share, inverse, zoom_of
from phototrace.matching.writing import Writing, compare_writing
from phototrace.provenance.framing.matches import ALL_OF_IT, SAME_PHOTO, Matches, Pair
from phototrace.provenance.framing.pictures import Picture, canvas_of
from phototrace.provenance.links import ChangedRegion, Edit, Link, Related
from phototrace.provenance.scoring.relations import UNCOVERED

SOME = 0.15
"""Of an image's writing. Less is a changed word or number, which is an edit."""
FRAME_ADDED, FRAME_WIDENED, FRAME_KEPT = 3.0, 1.5, 5.0
"""Log weights, set by judgement."""
APART, SAME_TEMPLATE = 0.9, 0.7
"""The confidence in a common source. On one template, the writing may instead have been replaced."""
CORNER = 0.1
LOCAL_KINDS = ("added text", "local change", "paste", "added", "removed", "replaced", "cloned", "changed")
HARMLESS_KINDS = ("scale", "recompression")


def weigh_frames(matches: Matches, pairs: list[Pair]) -> list[Pair]:
    """Changes these candidates, which come both ways round. Returns the pairs dropped as having a common source."""

    @cache
    def writing(ours: Picture, theirs: Picture) -> Writing:
        if not (ours.panel or (ours.is_graphic and theirs.is_graphic)):
            return Writing()
        return compare_writing(ours.whole, matches.panels(ours.file), theirs.whole, matches.homography((theirs, ours)))

    framed = [pair for pair in pairs if any(x.panel for x in pair) or all(x.is_graphic for x in pair)]
    dropped = []
    for pair in framed:
        before, after = writing(*pair), writing(*pair[::-1])
        # Two drawings with no line in common are not one template filled in twice, but a redrawing or a negative.
        is_comparable = any(one.panel for one in pair) or _is_kept(before, after)
        if is_comparable and min(before.own_share, after.own_share) > SOME:
            confidence = SAME_TEMPLATE if before.shared_share > SOME else APART
            dropped.append(pair)
            note_common_source(matches, pair, confidence)
        elif any(one.panel for one in pair):
            score = matches.candidates[pair].parent_score + _lean(matches, pair, before, after)
            link = _described(matches, pair, before, after)
            same_photo = matches.candidates[pair].same_photo
            if not pair[0].panel:  # The frame is evidence of its own.
                link = link.model_copy(update={"direction_confidence": None})
            elif not pair[1].panel and not _is_kept(before, after):
                # Nothing of the frame is left to show that the photo came by way of it, and not from its source.
                same_photo = min(same_photo, UNCOVERED)
                link = link.model_copy(update={"direction_confidence": UNCOVERED})
            matches.update(pair, as_edit=link, parent_score=score, same_photo=same_photo)
    for pair in dropped:
        matches.drop(pair)
    return dropped


def note_common_source(matches: Matches, pair: Pair, confidence: float) -> None:
    nodes = min(one.file for one in pair), max(one.file for one in pair)
    confidence = round(confidence * matches.candidates[pair].same_photo, 3)
    matches.related.append(Related(nodes=nodes, relation="common source", confidence=confidence))


def drop_shared_templates(matches: Matches) -> None:
    """Two pages that share a heading or a toolbar gave each other nothing, and are not shots of one scene."""
    pages = [pair for pair in matches.candidates if all(picture.is_graphic for picture in pair)]
    for pair in [pair for pair in pages if matches.candidates[pair].same_photo <= SAME_PHOTO]:
        matches.drop(pair)
    for at, one in enumerate(matches.related):
        if all(picture.is_graphic for file in one.nodes for picture in matches.in_file[file]):
            confidence = min(one.confidence, SAME_TEMPLATE)
            matches.related[at] = Related(nodes=one.nodes, relation="common source", confidence=confidence)


def _lean(matches: Matches, pair: Pair, before: Writing, after: Writing) -> float:
    """The log weight that the frames add to the link's running this way."""
    if not _is_kept(before, after):
        is_framing = pair[1].panel and (after.own_share > SOME or not pair[0].panel)
        is_unframing = pair[0].panel and not is_framing and matches.covered(pair[::-1]) > ALL_OF_IT
        return FRAME_ADDED * (bool(is_framing and matches.covered(pair) > ALL_OF_IT) - bool(is_unframing))
    # Where one image is the other with more round it, that is a new frame, or else the smaller is a crop.
    widened = (after.own_share > SOME) - (before.own_share > SOME)
    is_resized = abs(math.log(zoom_of(matches.homography(pair), (1, 1)))) > 0.01
    sign = -1 if before.is_cut or after.is_cut else int(is_resized)
    return FRAME_KEPT * (1 + min(after.shared_share, before.shared_share)) + FRAME_WIDENED * widened * sign


def _is_kept(before: Writing, after: Writing) -> bool:
    return min(before.shared_share, after.shared_share) > 0


def _described(matches: Matches, pair: Pair, before: Writing, after: Writing) -> Link:
    (source, target), link, homography = pair, without_artefacts(matches, pair), matches.homography(pair)
    sizes = [(one.whole.width, one.whole.height) for one in pair]
    edits, reasons = list(link.edits), link.reasons
    if is_kept := _is_kept(before, after):
        kept = covered_share(inverse(homography), sizes[1], sizes[0])
        edits = [edit for edit in edits if edit.kind != "crop"]
        edits += [Edit(kind="crop", amount=f"{kept:.0%} of the image kept")] * (kept < ALL_OF_IT)
    if target.panel and (not is_kept or covered_share(homography, *sizes) < ALL_OF_IT):
        edits.insert(0, Edit(kind="frame", amount=f"the photo lies {placed(target.box)}; {state_of(link)}"))
        reasons = led_by("the later image has a frame that the earlier one lacks", link)
    elif source.panel and not is_kept:
        edits.insert(0, Edit(kind="crop", amount="the frame round the photo cut away"))
    link = link.model_copy(update={"edits": tuple(edits), "reasons": reasons})
    return _with_rewriting(link, after, target) if is_kept and after.changes else link


def _with_rewriting(link: Link, after: Writing, target: Picture) -> Link:
    regions = (*link.regions, *(ChangedRegion(outline=outline) for outline in after.changes))
    points = np.vstack([one.outline for one in regions]).clip(0, canvas_of(target.whole).corners[2:])
    edits = (*link.edits, Edit(kind="changed", amount="writing or symbols beside the photo"))
    region = Box.from_corners(*points.min(0), *points.max(0))
    return link.model_copy(update={"regions": regions, "edits": edits, "region": region, "source_region": None})


def without_artefacts(matches: Matches, pair: Pair) -> Link:
    """Cutting out a panel trims it a little, and leaves its rounded corners. Neither is an edit."""
    link = matches.candidates[pair].as_edit
    if not any(one.panel for one in pair):
        return link
    regions = tuple(one for one in link.regions if not _is_at_the_rim(one, pair[1].box))
    is_whole = matches.covered(pair[::-1]) > ALL_OF_IT
    spurious = {"border", *["crop"] * is_whole, *LOCAL_KINDS * (not regions)}
    stale = ("where the earlier one ends", *["of the earlier one"] * is_whole)
    changes = {
        "edits": tuple(_of_the_photo(x) if pair[1].panel else x for x in link.edits if x.kind not in spurious),
        "reasons": tuple(one for one in link.reasons if not one.endswith(stale)),
        "regions": regions,
    }
    return link.model_copy(update=changes if regions else changes | {"region": None, "source_region": None})


def led_by(reason: str, link: Link) -> tuple[str, ...]:
    """The link's reasons, without any that says there is none."""
    return reason, *(one for one in link.reasons if not one.startswith("nothing"))


def _of_the_photo(edit: Edit) -> Edit:
    return edit.model_copy(update={"amount": edit.amount.replace("of the image", "of the photo")})


def _is_at_the_rim(region: ChangedRegion, box: Box) -> bool:
    shares = (np.array(region.outline) - (box.x, box.y)) / (box.width, box.height)
    depth = np.minimum(shares.max(0), 1 - shares.min(0))
    return bool(depth.max() < CORNER or depth.min() < CORNER / 4)


def placed(box: Box) -> str:
    return f"at ({box.x}, {box.y}), {box.width} by {box.height} pixels"


def state_of(link: Link) -> str:
    """The answer to whether a photo was tampered with inside its frame."""
    if link.regions or link.region:
        return "part of it was changed"
    if others := sorted({edit.kind for edit in link.edits}.difference(HARMLESS_KINDS)):
        how = "cropped" if others == ["crop"] else f"edited as a whole ({', '.join(others)})"
        return f"it was {how}, and no other change was found"
    return "apart from size and compression, no change to it was found"
