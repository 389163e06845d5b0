from types import SimpleNamespace

import pytest

from phototrace_app.search_noise import judge_winner


def judge(scores, measure="precision", **metrics):
    search = SimpleNamespace(config={"rank_by": measure, "validation_quadruplets": 4096}, metrics=metrics)
    return judge_winner(search, [SimpleNamespace(status="finished", metrics={f"best_{measure}": x}) for x in scores])


def test_a_lead_is_set_against_the_sampling_error():
    assert "within noise" in judge([0.881, 0.882, 0.7])
    assert "stands out on this one seed" in judge([0.85, 0.882])
    assert "unknown" in judge([0.882]) and "unknown" in judge([0.5, 0.9], "eo")


@pytest.mark.parametrize(("gain", "words"), [(0.02, "beats"), (0.005, "within noise"), (-0.02, "worse")])
def test_repeats_outrank_the_trials(gain, words):
    assert words in judge([0.5, 0.9], repeats=3, gain=gain, gain_low=gain - 0.01, gain_high=gain + 0.01)
