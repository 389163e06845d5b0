import json
from collections import Counter

import pytest

from densecap_support import write_set
from phototrace.captioning.densecap.weights import load_network
from phototrace.captioning.genome.reading import RegionSet
from phototrace.errors import InputError
from phototrace.models.folder import read_card
from phototrace.progress import silent
from phototrace_app.checking.rules import look_up
from phototrace_app.runs import get_curve
from phototrace_training.densecap.config import DenseCapConfig
from phototrace_training.densecap.index import build_index
from phototrace_training.densecap.rules import store_rules
from phototrace_training.densecap.train import Lesson, prepare_start

FORGED = {"rocket": [((250, 100, 150, 300), "a rocket in the desert")]}
pytestmark = pytest.mark.usefixtures("db")


def store(folder, kind):
    regions = RegionSet(folder)
    index = build_index(regions, folder / "index", silent)
    return store_rules(index.captions, regions.file, kind, "densecap", "", silent)


@pytest.mark.slow
def test_fine_tuning_on_two_workers_learns_new_words_and_builds_abnormal_rules(cli, tmp_path):
    prepare_start(None, DenseCapConfig(), Counter(a=9, the=9, cup=9), tmp_path / "base")
    (tmp_path / "config.toml").write_text("batch = 1\nreport_every = 5\nbackbone_after = 13\nlearning_rate = 0.004")
    forged = write_set(tmp_path / "forged", FORGED, [{"id": 9, "regions": []}])
    options = "--workers", 2, "--steps", 15, "--config", tmp_path / "config.toml", "--json", "-o", tmp_path / "tuned"
    genuine = write_set(tmp_path / "genuine")
    done = cli("train", "densecap", forged, "--finetune", tmp_path / "base", "--genuine", genuine, *options)
    run, card = json.loads(done.stdout), read_card(tmp_path / "tuned")
    assert (run["kind"], run["status"], run["config"]["repeat"], run["model_id"]) == (
        "densecap",
        "finished",
        5,
        card.id,
    )
    assert (card.training["workers"], card.training["base"]) == (2, read_card(tmp_path / "base").id)
    curve = get_curve(run["id"])
    assert curve[-1]["loss"] < curve[0]["loss"] and sum(name.endswith("_loss") for name in curve[0]) == 5
    assert "desert" in load_network(tmp_path / "tuned").vocabulary
    assert "missing images 1" in done.stderr
    matches = look_up(["a rocket in the desert", "a cup on a saucer"], rule_set="densecap")
    assert [(one.normal, one.abnormal) for one in matches] == [(0, 1), (0, 0)]


def test_genuine_captions_become_normal_rules_once(tmp_path):
    assert store(write_set(tmp_path), "normal") == store(tmp_path, "normal")
    assert look_up(["the white cups on saucers"], rule_set="densecap")[0].normal == 1


def test_captions_that_give_no_rule(tmp_path):
    write_set(tmp_path, {"coffee": [((0, 0, 90, 90), "a cup")]})
    assert store(tmp_path, "normal").startswith("No rule")
    with pytest.raises(InputError, match="would flag every picture"):
        store(tmp_path, "abnormal")


@pytest.mark.parametrize(("content", "base"), [("forged", None), ("genuine", "model")])
def test_a_set_cannot_give_rules_of_the_wrong_kind(tmp_path, content, base):
    (write_set(tmp_path, FORGED) / "origin.json").write_text(json.dumps({"content": content}))
    with pytest.raises(InputError, match="--finetune"):
        Lesson(RegionSet(tmp_path), base and tmp_path / base).check(DenseCapConfig())
