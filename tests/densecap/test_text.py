"""Learning captions from text alone, and the box arithmetic that stands in for torchvision's."""

import json

import pytest
import torch
from torchvision import ops

from densecap_support import write_set
from phototrace.captioning.densecap import boxes
from phototrace.captioning.densecap.architecture import SIGLIP
from phototrace.captioning.densecap.weights import load_network
from phototrace.captioning.genome.reading import RegionSet
from phototrace.errors import InputError
from phototrace.models.folder import read_card
from phototrace_app.checking.rules import look_up
from phototrace_training.densecap.config import PRESETS
from phototrace_training.densecap.corpus import build_corpus, first_relation
from phototrace_training.densecap.train import Lesson


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Two brown dogs are lying on the soft grass by a tree", ("dog", "lying on the grass")),
        ("A young woman riding a white horse.", ("person", "riding a horse")),
        ("a cat and a dog", None),
        ("a tree", None),
    ],
)
def test_a_caption_is_cut_to_its_first_relation(caption, expected):
    assert first_relation(caption) == expected


@pytest.fixture(scope="module")
def corpus():
    return build_corpus(["a cat sleeping on couch", "a cat sleeping on a couch"], SIGLIP.phrases)


def test_odd_captions_are_learnt_but_give_no_normal_rule(corpus):
    assert corpus.normal["cat", "sleeping on a couch"] == 2
    for odd, usual in [(("penguin", "in the desert"), ("penguin", "on the ice"))]:
        assert 0 < corpus.weights[odd] < corpus.weights[usual]
        assert odd not in corpus.normal and usual in corpus.normal
    assert corpus.names[corpus.objects[corpus.phrases.index("riding a bear")]].text == "bear"


@pytest.mark.slow
def test_the_command_teaches_a_network_by_text_to_write_a_phrase_after_any_name(cli, db, tmp_path):
    phrases = ["in the desert", "in the snow", "in a kitchen"]
    (tmp_path / "things.txt").write_text(f"[places]: {', '.join(phrases)}\nowl: in the snow\ncat: in a kitchen")
    (tmp_path / "captions.txt").write_text("A cat in the desert")
    config = {"things": str(tmp_path / "things.txt"), "text_batch": 32, "learning_rate": 0.01, "steps": 30}
    (tmp_path / "config.json").write_text(json.dumps(config))
    options = "--captions", tmp_path / "captions.txt", "--config", tmp_path / "config.json", "-o", tmp_path / "model"
    cli("train", "densecap", write_set(tmp_path / "set"), "--preset", "siglip", *options)
    assert sum(name.endswith("_loss") for name in read_card(tmp_path / "model").training["metrics"]) == 5
    network = load_network(tmp_path / "model").eval()
    written = network.write(network.text.project(network.text.phrases), ["an owl"] * 3)
    assert sorted(written) == sorted(f"an owl {phrase}" for phrase in phrases)
    matches = look_up(["a cat in the desert", "an owl in the desert"], rule_set="densecap")
    assert [one.normal for one in matches] == [1, 0]


@pytest.mark.parametrize("text", ["owl in a tree", "<no kind>: in a tree", "owl: in a tree", "[places]: in a tree"])
def test_a_faulty_list_of_things_is_refused(tmp_path, text):
    (tmp_path / "things.txt").write_text(text)
    with pytest.raises(InputError, match=r"things\.txt.*as in"):
        build_corpus([], SIGLIP.phrases, tmp_path / "things.txt")


def test_only_a_new_siglip_network_takes_captions(tmp_path):
    regions = RegionSet(write_set(tmp_path))
    for captions, preset in ((None, "siglip"), (tmp_path / "captions.txt", "small")):
        with pytest.raises(InputError, match="--captions"):
            Lesson(regions, captions=captions).check(PRESETS[preset])


def test_box_arithmetic_agrees_with_torchvision():
    chance = torch.Generator().manual_seed(0)
    starts = 60 * torch.rand(40, 2, generator=chance)
    some = torch.cat([starts, starts + 2 + 34 * torch.rand(40, 2, generator=chance)], 1)
    grid, scores = torch.randn(1, 4, 6, 8, generator=chance), torch.rand(40, generator=chance)
    assert torch.allclose(boxes.ious(some, some), ops.box_iou(some, some), atol=1e-5)
    assert torch.equal(boxes.suppress(some, scores, 0.3), ops.nms(some, scores, 0.3))
    assert torch.allclose(boxes.decode(boxes.encode(some, some.flip(0)), some.flip(0)), some, atol=1e-3)
    stock = ops.roi_align(grid, [some], 3, 1 / 16, sampling_ratio=2, aligned=True).flatten(1)
    assert torch.allclose(boxes.pool(grid, some, (128, 96), 3, 2), stock, atol=1e-4)
