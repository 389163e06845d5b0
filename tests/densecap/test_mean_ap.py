import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phototrace.captioning.genome.layout import TrueRegion
from phototrace.evaluation.dense_captions import Found, Tally, average_precision, merge_regions, meteor, overlaps

DOG, CAT = TrueRegion((0, 0, 10, 10), "brown dog"), TrueRegion((50, 50, 60, 60), "grey cat")
boxes = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2).map(
    lambda b: (*b[:2], b[0] + b[2], b[1] + b[3])
)
regions = st.lists(st.builds(TrueRegion, boxes, st.sampled_from(["a dog", "cat on a mat", "sky"])), min_size=1)


def score(*images):
    tally = Tally()
    for found, true in images:
        tally.add(found, true)
    return tally.scores()


def test_meteor_matches_stems_but_not_synonyms():
    assert meteor("Dogs running.", ["a car", "dog runs"]) == pytest.approx(1 - 0.5 / 8)
    assert meteor("automobile", ["car"]) == meteor("", ["car"]) == 0


def test_right_boxes_with_right_words_score_one_and_with_wrong_words_zero():
    assert score(([Found(*DOG, 0.9), Found(*CAT, 0.8)], [DOG, CAT])).mean_ap == 1
    wrong = score(([Found(DOG.corners, "sky", 0.9)], [DOG]))
    assert (wrong.mean_ap, wrong.localisation_ap) == (0, 1)
    assert score(([], [DOG])).mean_ap == 0


@pytest.mark.parametrize("first", [Found(DOG.corners, "sky", 0.9), Found((9, 9, 19, 19), "brown dog", 0.9)])
def test_the_first_to_reach_a_box_uses_it_up_even_if_it_fails(first):
    assert score(([Found(*DOG, 0.5), first], [DOG])).mean_ap == 0


def test_a_detection_that_touches_nothing_uses_nothing_up():
    assert score(([Found(*CAT, 0.9), Found(*DOG, 0.5)], [DOG])).mean_ap == 0.5


def test_overlap_may_equal_its_threshold_but_meteor_must_pass_it():
    ap = score(([Found((0, 0, 10, 5), "brown cow", 1)], [DOG])).ap
    assert meteor("brown cow", ["brown dog"]) == pytest.approx(0.25)
    assert ap == [[1, 1, 1, 1, 1, 0]] * 3 + [[0] * 6] * 2


def test_detections_are_ranked_across_images():
    scores = score(([Found(*DOG, 0.2)], [DOG]), ([Found(*DOG, 0.9)], [CAT]))
    assert scores.mean_ap == pytest.approx(0.5 * 51 / 101)


def test_close_boxes_merge_and_pool_their_captions():
    twin = TrueRegion((0, 0, 10, 7), "puppy")
    merged, captions = merge_regions([CAT, DOG, twin])
    assert merged[0].tolist() == [0, 0, 10, 8.5]
    assert captions == [["brown dog", "puppy"], ["grey cat"]]
    assert score(([Found(DOG.corners, "puppy", 1)], [DOG, twin])).mean_ap == 1


@given(st.lists(st.booleans(), max_size=40), st.integers(1, 30))
def test_average_precision_follows_its_definition(hits, missed):
    total, right = sum(hits) + missed - 1 or 1, np.cumsum(hits)
    best = [max((r / n for n, r in enumerate(right, 1) if 100 * r >= step * total), default=0) for step in range(101)]
    assert average_precision(np.array(hits, bool), total) == pytest.approx(np.mean(best))


@given(regions, regions)
def test_no_caption_is_lost_and_stricter_thresholds_never_score_more(true, found):
    merged, captions = merge_regions(true)
    assert sorted(one for own in captions for one in own) == sorted(one.caption for one in true)
    assert overlaps(merged, merged).max() == pytest.approx(1)
    scores = score(([Found(*one, 1 / n) for n, one in enumerate(found, 1)], true))
    assert (np.diff(scores.ap, axis=0) <= 0).all() and (np.diff(scores.ap, axis=1) <= 0).all()
    assert 0 <= scores.mean_ap <= scores.localisation_ap + 1e-9 <= 1 + 1e-9
