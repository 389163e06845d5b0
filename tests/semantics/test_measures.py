import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from phototrace.commonsense.calibration import Calibration
from phototrace.errors import InputError
from phototrace.evaluation.detection import auc, share

SCORES = st.lists(st.integers(0, 8).map(lambda n: n / 4), min_size=1, max_size=40)


@given(SCORES, SCORES)
def test_auc_agrees_with_scikit_learn(forged, genuine):
    found = auc(forged, genuine)
    assert found.value == pytest.approx(roc_auc_score([1] * len(forged) + [0] * len(genuine), forged + genuine))
    assert 0 <= found.low <= found.value <= found.high <= 1


@given(st.integers(0, 50), st.integers(1, 50))
def test_shares_have_wilsons_interval(hits, misses):
    found = share(hits, hits + misses)
    assert (found.low, found.high) == pytest.approx(binomtest(hits, hits + misses).proportion_ci(method="wilson"))


@given(SCORES, st.floats(-5, 5), st.floats(0, 5))
def test_the_score_rises_with_the_weight(genuine, weight, more):
    calibration = Calibration("", genuine)
    assert 0 <= calibration.score(weight) <= calibration.score(weight + more) < 1


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_the_threshold_keeps_its_false_alarm_rate(rate):
    chance = np.random.default_rng(0)
    alarms = [1 - Calibration("", chance.random(99)).threshold(rate) for _ in range(2000)]
    assert np.mean(alarms) == pytest.approx(rate, rel=0.06)


def test_a_rate_that_too_few_photos_cannot_bear_out_is_refused():
    with pytest.raises(InputError, match="at least 999"):
        Calibration("", range(100)).threshold(0.001)
