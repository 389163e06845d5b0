from types import SimpleNamespace

import pytest

from phototrace_app.runs import get_run, recorded_run
from phototrace_app.search_noise import judge_winner
from phototrace_training.tae import repeats
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.space import Search
from phototrace_training.tae.trials import Plan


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


def test_the_winner_and_the_default_meet_on_fresh_seeds_and_none_is_trained_twice(db, tmp_path, monkeypatch):
    trained = []

    def run_training(_kind, _loop, config, *_, **__):
        trained.append((config["seed"], config["mu1"]))
        return SimpleNamespace(metrics={"best_precision": config["mu1"] * config["seed"]})

    monkeypatch.setattr(repeats, "run_training", run_training)
    plan = Plan(TaeConfig(mu1=0.1), Search(repeats=2), SimpleNamespace(fingerprint=str), None, tmp_path)
    with recorded_run("search", 1, {}, 1, tmp_path) as search:
        won = search.model_copy(update={"metrics": {"mu1": 0.2, "mu2": 0.05, "mu3": 0.01, "learning_rate": 0.3}})
        for _ in range(2):
            repeats.repeat_winner(won, plan, print)
    assert trained == [(1, 0.2), (1, 0.1), (2, 0.2), (2, 0.1)]
    found = get_run(search.id).metrics
    assert found["gain"] == pytest.approx(0.15) and found["gain_low"] < 0 < found["gain_high"]
