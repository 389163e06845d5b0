import numpy as np
import pytest
from PIL import Image, ImageFilter

from phototrace import build_graph
from phototrace.errors import InputError, UnavailableError
from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.provenance.baselines import deepmatching
from phototrace.provenance.descriptors import measuring_descriptors
from phototrace_training.delf import train_delf
from support import sample

CHAIN = NamedGraph.from_links([("a.png", "b.png"), ("b.png", "c.png")])


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """b is a blurred a, c is b with its left half covered, and z is unrelated."""
    folder = tmp_path_factory.mktemp("chain")
    first = sample("astronaut").resize((384, 384))
    second = first.filter(ImageFilter.GaussianBlur(1))
    third = second.copy()
    third.paste(sample("chelsea").resize((192, 384)), (0, 0))
    for name, image in zip("abcz", (first, second, third, sample("coins")), strict=True):
        image.save(folder / f"{name}.png")
    return folder


@pytest.mark.parametrize(("method", "length"), [("sift", 128), ("orb", 32), ("surf", 64), ("delf", 40)])
def test_keypoints_find_the_chain_and_leave_a_stranger_out(chain, method, length):
    with measuring_descriptors() as size:
        graph = build_graph(chain, method)
    assert overlap(NamedGraph.of(graph), CHAIN).eo == 1
    assert size.length == length
    assert 0 < size.bytes <= 4 * 2001 * length * 4


@pytest.mark.parametrize("method", ["sift", "orb", "surf"])
def test_an_image_without_keypoints_is_an_unlinked_node(tmp_path, method):
    sample().save(tmp_path / "photo.png")
    Image.fromarray(np.tile(np.arange(256, dtype=np.uint8), (40, 1))).save(tmp_path / "ramp.png")
    graph = build_graph(tmp_path, method)
    assert (len(graph.nodes), graph.links) == (2, ())


def test_deepmatching_follows_two_halves_that_move_apart():
    pixels = np.asarray(sample("astronaut").resize((128, 128)))
    moved = np.vstack([np.roll(pixels[:64], 3, axis=1), np.roll(pixels[64:], -2, axis=1)])
    x, y, to_x, to_y = deepmatching.match(*map(deepmatching.describe, (pixels, moved))).numpy().T
    right = (np.abs(to_x - x - np.where(y < 64, 3, -2)) <= 1) & (np.abs(to_y - y) <= 1)
    assert len(x) > 700 and right.mean() > 0.85


def test_deepmatching_links_the_nearest_versions(chain):
    assert overlap(NamedGraph.of(build_graph(chain, "deepmatching")), CHAIN).links.recall == 1


def test_delf_takes_an_attention_learnt_from_ones_own_photos(chain, tmp_path):
    train_delf(chain, weights := tmp_path / "delf.safetensors", 3, "", pytest.fail)
    assert overlap(NamedGraph.of(build_graph(chain, "delf", weights=weights)), CHAIN).links.recall > 0
    with pytest.raises(InputError, match="does not hold the weights of torchvision"):
        build_graph(chain, "resnet18", weights=weights)


def test_resnet18_links_the_nearest_versions(chain):
    try:
        with measuring_descriptors() as size:
            graph = build_graph(chain, "resnet18")
    except UnavailableError as error:
        pytest.skip(str(error))
    assert overlap(NamedGraph.of(graph), CHAIN).links.recall == 1
    assert size.length == 512


def test_alexnet_takes_its_weights_from_a_safetensors_file(chain, tmp_path):
    import torch
    from safetensors.torch import save_file
    from torchvision.models import alexnet

    torch.manual_seed(0)
    weights = tmp_path / "alexnet.safetensors"
    save_file({name: values.half() for name, values in alexnet().state_dict().items()}, weights)
    with measuring_descriptors() as size:
        graph = build_graph(chain, "alexnet", weights=weights)
    assert (len(graph.links), size.length) == (3, 4096)

    save_file({"other": torch.zeros(1)}, other := tmp_path / "other.safetensors")
    torch.save({}, pickled := tmp_path / "alexnet.pth")
    refusals = {None: "needs --weights", other: "does not hold", pickled: "not a safetensors", tmp_path / "x": "cannot"}
    for given, reason in refusals.items():
        with pytest.raises(InputError, match=reason):
            build_graph(chain, "alexnet", weights=given)
