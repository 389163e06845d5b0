import json
import shutil

import numpy as np
import pytest
import torch

from phototrace.errors import InputError, UnavailableError
from phototrace.models.embedder import ONNX, SHIPPED, load_embedder
from phototrace.models.folder import CARD, WEIGHTS, read_card
from phototrace.models.networks import NETWORKS, build_network
from phototrace.models.weights import load_network, save_network, torch_forward
from phototrace.provenance.baselines.patches import cut_patches, grid_points
from phototrace_training.worker import read_state
from support import sample


@pytest.fixture(scope="module")
def patches():
    pixels = np.asarray(sample())
    return np.concatenate([cut_patches(pixels, grid_points(pixels, 4)), np.full((1, 64, 64, 3), 200, np.uint8)])


def test_the_paper_network_has_the_parameters_of_table_1():
    assert sum(weights.numel() for weights in build_network("paper").parameters()) == 7_564_800


@pytest.mark.parametrize("name", NETWORKS)
def test_a_saved_network_gives_the_same_unit_vectors_without_torch(name, patches, tmp_path):
    network = build_network(name)
    network(torch.from_numpy(patches))
    card = save_network(network, name, "aligned", tmp_path, {})
    embedder = load_embedder(tmp_path)
    vectors = embedder.embed(patches)
    assert embedder.id == card.id
    assert vectors.shape == (5, 256)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors, torch_forward(load_network(tmp_path))(patches), atol=1e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_mixed_precision_keeps_the_vectors(name, patches):
    network = build_network(name).eval()
    with torch.no_grad():
        exact = network(torch.from_numpy(patches[:2]))
        with torch.autocast("cpu", torch.bfloat16):
            mixed = network(torch.from_numpy(patches[:2]))
    assert mixed.dtype == torch.float32
    assert (mixed - exact).norm(dim=1).max() < 0.03


def test_the_shipped_model_is_small_whole_and_credited(patches):
    card = read_card(SHIPPED)
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 8e6
    assert card.training["command"].startswith("phototrace train tae")
    assert "COCO" in card.training["credit"]
    np.testing.assert_allclose(load_embedder().embed(patches), torch_forward(load_network())(patches), atol=1e-3)


def test_patches_of_another_shape_are_refused():
    with pytest.raises(InputError, match="64, 64, 3"):
        load_embedder().embed(np.zeros((1, 32, 32, 3), np.uint8))


@pytest.mark.parametrize(("name", "load"), [(ONNX, load_embedder), (WEIGHTS, load_network)])
def test_one_flipped_bit_is_noticed(name, load, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    content = bytearray((folder / name).read_bytes())
    content[len(content) // 2] ^= 1
    (folder / name).write_bytes(content)
    with pytest.raises(UnavailableError, match=f"{name} is damaged"):
        load(folder)


def test_a_damaged_checkpoint_is_refused(tmp_path):
    file = tmp_path / "state.pt"
    torch.save({"weights": torch.zeros(10_000)}, file)
    assert len(read_state(file)["weights"]) == 10_000
    whole = file.read_bytes()
    for content in (b"", whole[:20_000], whole[:20_000] + b"\1" + whole[20_001:]):
        file.write_bytes(content)
        with pytest.raises(UnavailableError, match="damaged; --fresh"):
            read_state(file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer phototrace"),
        ({"kind": "densecap"}, "where a tae model is needed"),
        ({"id": "../elsewhere"}, "damaged"),
        ({"files": {"../elsewhere": ""}}, "damaged"),
    ],
)
def test_an_unusable_card_is_refused(change, message, tmp_path):
    (tmp_path / CARD).write_text(json.dumps(read_card(SHIPPED).model_dump() | change))
    with pytest.raises(UnavailableError, match=message):
        load_embedder(tmp_path)
