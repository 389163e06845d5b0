"""The evidence for links between files, from the pictures inside them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import networkx as nx

from phototrace.images import Photo
from phototrace.progress import silent
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.framing import parts, posts
from phototrace.provenance.framing.matches import Matches, Pair
from phototrace.provenance.framing.pictures import Picture, find_pictures
from phototrace.provenance.framing.recutting import recut
from phototrace.provenance.options import Options
from phototrace.provenance.scoring.candidates import score_candidates
from phototrace.provenance.solving.solve import solve

type Files = tuple[int, int]


def weigh_files(photos: Sequence[Photo], options: Options) -> Evidence:
    matches, scored = _score(find_pictures(photos, options.progress), options)
    for _ in range(2):  # Once a collage is cut, its cuts may have to be carried to a repost.
        if not (mended := recut(matches)):
            break
        matches, scored = _score(mended, options)
    versions = parts.pairs_of_versions(matches)
    _apply_frames(matches, versions, options)
    roots = {
        file: fmean(matches.roots.get(one, 0) for one in pictures)
        for file, pictures in matches.in_file.items()
        if any(one in matches.roots for one in pictures)
    }

    def evidence(candidates: dict[Files, Candidate]) -> Evidence:
        found = {
            "candidates": tuple(candidates.values()),
            "root_scores": roots,
            "related": tuple(dict.fromkeys(matches.related)),
        }
        return scored.model_copy(update=found)

    between_parts = {
        files: parts.as_version(matches, pairs) for files, pairs in versions.items() if pairs[0] in matches.candidates
    }
    steps = solve(evidence(between_parts)) if between_parts else []
    inherited = {target for link in steps for _, target in versions[link.ends]}
    return evidence(_best_of_each(matches, inherited) | between_parts)


def _score(pictures: list[Picture], options: Options) -> tuple[Matches, Evidence]:
    matches = Matches(pictures)
    matches.add(pictures, scored := score_candidates([one.photo for one in pictures], options))
    return matches, scored


def _apply_frames(matches: Matches, versions: dict[Files, list[Pair]], options: Options) -> None:
    groups = list(nx.connected_components(nx.Graph(matches.same())))
    posts.drop_shared_templates(matches)
    whole = [pair for pair in matches.same() if not any(map(matches.is_part, pair))]
    dropped = posts.weigh_frames(matches, whole + [pairs[0] for pairs in versions.values() if pairs[0][0].panel])
    for pair in matches.same():
        # A collage and another frame round one of its photos each hold something that the other lacks.
        is_apart = all(one.panel or matches.is_part(one) for one in pair) and any(map(matches.is_part, pair))
        is_from_clip = sum(one.seconds is not None for one in pair) == 1
        if is_apart and not is_from_clip and pair not in versions.get((pair[0].file, pair[1].file), ()):
            dropped.append(pair)
            if not pair[0].is_graphic:
                posts.note_common_source(matches, pair, posts.APART)
    for pair in dropped + parts.stills_of_different_frames(matches):
        matches.drop(pair)
    for pair in _stranded(matches, groups, set().union(*dropped)):
        matches.add(pair, score_candidates([one.photo for one in pair], replace(options, progress=silent)))
        if pair in matches.same() and not matches.is_part(pair[1]):
            posts.weigh_frames(matches, [pair, pair[::-1]])


def _stranded(matches: Matches, groups: list[set[Picture]], separated: set[Picture]) -> list[Pair]:
    """Among many posts of a photo, some were compared only with each other. Each is paired with the bare photo."""
    left = nx.Graph(matches.same())
    pairs = []
    for group in groups:
        members = [one for one in matches.pictures if one in group]
        if bare := [one for one in members if not one.panel and one.seconds is None and one not in separated]:
            origin = max(bare, key=matches.roots.__getitem__)
            pairs += [(origin, x) for x in members if x in separated and not any(left.has_edge(x, y) for y in bare)]
    return pairs


def _best_of_each(matches: Matches, inherited: set[Picture]) -> dict[Files, Candidate]:
    """One candidate each way for each two files. A picture that came with its collage has no donor of its own."""
    lent = [pair for pair in matches.same() if sum(map(matches.is_part, pair)) == 1]
    donations = dict(parts.donations(matches, lent))

    def strength(pair: Pair) -> tuple[bool, float]:
        both = [matches.candidates[one] for one in (pair, pair[::-1])]
        return pair in donations, sum(one.parent_score if pair in donations else one.donated for one in both)

    best: dict[Files, Candidate] = {}
    for pair in sorted((pair for pair in matches.candidates if pair[0].file < pair[1].file), key=strength):
        if not inherited.intersection(pair):
            for ends in (pair, pair[::-1]):
                one = donations.get(ends) or matches.candidates[ends]
                is_whole = not any(map(matches.is_part, ends))
                best[one.as_edit.ends] = one if is_whole else one.model_copy(update={"same_photo": 0.0})
    return best
