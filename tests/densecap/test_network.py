import shutil
from collections import Counter
from dataclasses import replace

import pytest
import safetensors.torch
import torch

from densecap_support import SCENES, write_set
from phototrace.captioning.captioner import open_captioner
from phototrace.captioning.densecap.architecture import PAPER, SMALL
from phototrace.captioning.densecap.network import DenseCap
from phototrace.captioning.densecap.vocabulary import END, UNKNOWN, Vocabulary
from phototrace.captioning.densecap.weights import load_network, save_network, start_network
from phototrace.captioning.genome.reading import RegionSet
from phototrace.errors import UnavailableError
from phototrace.evaluation.dense_captions import overlaps
from phototrace.images import ImageFile, load_photo
from phototrace.progress import silent
from phototrace_app.evaluating.eval_densecap import evaluate_captioner
from phototrace_training.densecap.batches import RegionBatches, mirrored
from phototrace_training.densecap.config import PRESETS, DenseCapConfig
from phototrace_training.densecap.index import build_index
from phototrace_training.densecap.loop import build_optimizer, weigh
from support import encoded, sample

LOSSES = {"proposal_objectness", "proposal_box", "objectness", "box", "caption"}
PLAIN = DenseCapConfig(steps=70, batch=3, augment=False, learning_rate=3e-3)
SIDE = 128


@pytest.fixture(scope="module")
def regions(tmp_path_factory):
    return RegionSet(write_set(tmp_path_factory.mktemp("regions")))


@pytest.fixture(scope="module")
def batches(regions, tmp_path_factory):
    index = build_index(regions, tmp_path_factory.mktemp("index") / "index", silent)
    return RegionBatches([index], PLAIN, Vocabulary().grown(index.words, 1), SIDE)


@pytest.fixture(scope="module")
def learnt(batches, tmp_path_factory):
    """A model folder that knows the three scenes by heart."""
    torch.manual_seed(0)
    sizes = {"side": SIDE, "anchor_sizes": (48, 96), "samples": 16, "proposals": 24, "channels": 48}
    network = start_network(SMALL.model_copy(update=sizes), batches.vocabulary).train()
    optimizer, schedule = build_optimizer(network, PLAIN)
    examples = batches[0]
    for _ in range(PLAIN.steps):
        optimizer.zero_grad()
        weigh(network(examples), PLAIN)["loss"].backward()
        optimizer.step()
        schedule.step()
    save_network(network, folder := tmp_path_factory.mktemp("model"), {})
    return folder


def test_captions_land_on_their_boxes_in_the_full_size_frame(learnt):
    captioner = open_captioner(str(learnt))
    large = sample("astronaut").resize((1536, 1536))
    (found,) = captioner.caption([load_photo(ImageFile("a.jpg", encoded(large)), captioner.max_side)])
    assert [one.confidence for one in found] == sorted((one.confidence for one in found), reverse=True)
    for (x, y, width, height), phrase in SCENES["astronaut"]:
        best = next(one for one in found if one.caption == phrase.lower().rstrip("."))
        assert overlaps(best.box.corners, [3 * x, 3 * y, 3 * (x + width), 3 * (y + height)]) > 0.5


@pytest.mark.parametrize("size", [(16, 16), (2000, 20), (20, 2000)])
def test_any_shape_gives_boxes_inside_it(learnt, size):
    (found,) = open_captioner(str(learnt)).caption([load_photo(ImageFile("a.jpg", encoded(sample().resize(size))))])
    assert found and all(0 <= one.box.x <= size[0] and 0 <= one.box.y <= size[1] and one.caption for one in found)


@pytest.mark.usefixtures("db")
def test_evaluation_beats_its_baselines_and_draws_pictures(learnt, regions, tmp_path):
    evaluation = evaluate_captioner(regions, open_captioner(str(learnt)), tmp_path)
    assert evaluation.scores.mean_ap > 0.7 > evaluation.on_found_boxes.mean_ap > evaluation.on_whole_image.mean_ap
    assert evaluation.true_boxes == 5 <= evaluation.different_captions
    assert sorted(file.name for file in tmp_path.iterdir()) == ["1.png", "2.png", "3.png"]


def test_new_words_leave_the_captions_as_they_were(learnt, batches):
    network, picture = load_network(learnt).eval(), batches[0][0].picture
    before = network.describe(picture)[2]
    network.learn_words(network.vocabulary.grown(Counter(desert=1), 1))
    assert network.describe(picture)[2] == before
    assert network.language.output.out_features == len(batches.vocabulary) + 1


def test_the_paper_preset_trains_all_but_its_first_four_convolutions(batches):
    """With random weights, and fewer and narrower regions than a GPU would take."""
    network = DenseCap(PAPER.model_copy(update={"recognition_width": 32, "samples": 8}), batches.vocabulary).train()
    build_optimizer(network, PRESETS["paper"])
    losses = network(batches[0][:1], backbone_learns=True)
    weigh(losses, PRESETS["paper"])["loss"].backward()
    assert losses.keys() == LOSSES and all(loss > 0 for loss in losses.values())
    unmoved = [name for name, tensor in network.named_parameters() if tensor.grad is None]
    assert unmoved == [f"backbone.body.features_{n}.{part}" for n in (0, 2, 5, 7) for part in ("weight", "bias")]
    assert (network.recognition.fc1.in_features, network.localisation.proposer["head"].anchors) == (512 * 7 * 7, 12)


def test_mixed_precision_gives_the_same_losses(learnt, batches):
    network, losses = load_network(learnt).train(), []
    for mixed in (False, True):
        torch.manual_seed(0)
        # oneDNN's LSTM refuses bfloat16 on most processors.
        with torch.autocast("cpu", enabled=mixed), torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            losses.append(weigh(network(batches[0][:1]), PLAIN)["loss"].item())
    assert losses[1] == pytest.approx(losses[0], abs=0.5)


def test_foreign_and_damaged_weights_are_refused(learnt, tmp_path):
    safetensors.torch.save_file({"other": torch.zeros(1)}, tmp_path / "other.safetensors")
    with pytest.raises(UnavailableError, match="cannot load the model"):
        start_network(SMALL, Vocabulary(), tmp_path / "other.safetensors")
    copy = shutil.copytree(learnt, tmp_path / "copy")
    (copy / "vocabulary.json").write_text('["a"]')
    with pytest.raises(UnavailableError, match="damaged"):
        load_network(copy)


def test_rare_words_become_unknown():
    vocabulary = Vocabulary().grown(Counter(dog=15, okapi=14), 15)
    assert vocabulary.encode(["dog", "okapi"], 3)[1:] == [UNKNOWN, END]
    assert vocabulary.decode([*vocabulary.encode(["dog"], 2), UNKNOWN]) == "dog"


def test_workers_share_an_epoch_and_forgeries_are_repeated(batches):
    config = PLAIN.model_copy(update={"batch": 1, "repeat": 5})
    workers = [replace(batches, config=config, rank=rank, workers=3) for rank in range(3)]
    examples = [worker[0][0] for worker in workers]
    assert sorted(len(one.boxes) for one in examples) == [5, 10, 10]
    assert len({int(one.picture.sum()) for one in examples}) == 3
    forged, genuine = replace(workers[0], indexes=batches.indexes * 2, config=config.model_copy(update={"batch": 2}))[0]
    assert len(forged.boxes) == 5 * len(genuine.boxes)


def test_a_mirrored_box_holds_the_same_pixels(batches):
    def inside(example):
        left, top, right, bottom = example.boxes[0].round().int()
        return example.picture[top:bottom, left:right]

    assert torch.equal(inside(mirrored(batches[0][0])), inside(batches[0][0]).flip(1))
