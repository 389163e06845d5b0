import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from phototrace.errors import InputError
from phototrace.images import find_images
from phototrace.models.networks import build_network
from phototrace_training.edits.chance import Chance
from phototrace_training.tae.loss import quadruplet_loss, rightly_ordered
from phototrace_training.tae.photos import prepare_photos, split_photos
from phototrace_training.tae.quadruplets import HistoryBatches, Quadruplets, embed, form_quadruplets, shard, track
from phototrace_training.tae.transformations import POOL, draw_transformations
from support import SAMPLES, sample, write_samples

seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = write_samples(tmp_path_factory.mktemp("photos"), SAMPLES[:5])
    (folder / "copy.jpg").write_bytes((folder / "coffee.jpg").read_bytes())
    (folder / "cut.jpg").write_bytes((folder / "coffee.jpg").read_bytes()[:5000])
    return prepare_photos(find_images(folder), tmp_path_factory.mktemp("cache"))


@given(seeds)
def test_the_twelve_transformations_are_drawn_without_repeats(seed):
    assert len(POOL) == 12
    assert len(set(draw_transformations(5, Chance(seed)))) == 5


@pytest.mark.parametrize("name", POOL)
def test_every_transformation_changes_the_picture(name):
    pixels = np.asarray(sample())[100:220, 180:300].copy()
    for seed in range(5):
        edited, _ = POOL[name](pixels, Chance(seed))
        assert edited.shape != pixels.shape or np.abs(edited.astype(int) - pixels).mean() > 0.5


@given(seeds)
def test_a_keypoint_is_tracked_through_a_chain_of_edits(seed):
    random = Chance(seed)
    pixels = cv2.circle(np.full((161, 161, 3), 60, np.uint8), (90, 73), 5, (200, 220, 180), -1)
    frame = np.array([[[1, 0, 90], [0, 1, 73]]], np.float32)
    for transform in draw_transformations(5, random):
        pixels, homography = transform(pixels, random)
        frame = track(frame, homography[None])
    grey = pixels.mean(axis=2)
    spot = np.argwhere(grey > (grey.max() + np.median(grey)) / 2).mean(axis=0)
    np.testing.assert_allclose(spot[::-1], frame[0, :, 2], atol=0.75)


def test_copies_count_once_and_validation_photos_are_not_trained_on(prepared):
    photos, skipped = prepared
    split = split_photos(photos, 0.15)
    assert [one.file for one in skipped] == ["cut.jpg"]
    assert (len(split.training), len(split.validation)) == (3, 2)
    assert not set(split.training) & set(split.validation)
    with pytest.raises(InputError, match="at least 4"):
        split_photos(photos[:3], 0.15)


@given(st.integers(1, 8), st.integers(16, 50))
def test_shards_divide_the_photos(workers, photos):
    shards = [shard(range(photos), rank, workers) for rank in range(workers)]
    assert sorted(photo for part in shards for photo in part) == list(range(photos))


@pytest.mark.parametrize("sampling", ["aligned", "upright"])
def test_a_batch_follows_from_its_seed_and_step(prepared, sampling):
    batches, others = (HistoryBatches(prepared[0], 16, sampling, [seed]) for seed in (1, 2))
    assert batches[3].patches.shape == (4, 6, 64, 64, 3)
    assert torch.equal(batches[3].patches, batches[3].patches)
    assert not torch.equal(batches[3].patches, batches[4].patches)
    assert not torch.equal(batches[3].patches, others[3].patches)


@pytest.mark.parametrize("candidates", [1, 3])
def test_quadruplets_are_half_easy_and_half_hard_with_negatives_from_other_photos(candidates):
    photos = torch.tensor([0, 0, 1, 2, 2])
    vectors = torch.stack(torch.meshgrid(photos.float(), torch.arange(6.0), indexing="ij"), dim=-1)
    anchor, positive, weak, negative = form_quadruplets(vectors, photos, candidates)
    assert torch.stack([positive[0, :, 1], weak[0, :, 1]], dim=1).tolist() == [[1, 4], [2, 5], [1, 2], [2, 3]]
    assert (anchor[..., 0] == weak[..., 0]).all()
    assert (anchor[..., 0] != negative[..., 0]).all()


@pytest.mark.parametrize(
    ("places", "loss", "ordered"),
    [
        ((0, 0.2, 0.4, 1), 0, True),
        ((0, 0.39, 0.4, 1), 0.02, True),
        ((0, 0.2, 0.4, 0.42), 0.08 + 0.04, True),
        ((0, 0.5, 0.4, 1), 0.13, False),
        ((0, 0.2, 0.6, 0.5), 0.2 + 0.16, False),
    ],
)
def test_the_loss_is_equation_1(places, loss, ordered):
    quadruplets = Quadruplets(*torch.tensor(places)[:, None])
    assert quadruplet_loss(quadruplets, 0.1, 0.06, 0.03).item() == pytest.approx(loss, abs=1e-6)
    assert rightly_ordered(quadruplets).item() == ordered


def test_descending_the_loss_fits_a_batch(prepared):
    torch.manual_seed(0)
    batch, network, losses = HistoryBatches(prepared[0], 32, "aligned", [0])[0], build_network("compact"), []
    optimizer = torch.optim.SGD(network.parameters(), 0.3, 0.9, nesterov=True)
    for _ in range(20):
        quadruplets = form_quadruplets(embed(network, batch, torch.device("cpu")), batch.photos)
        losses.append(quadruplet_loss(quadruplets, 0.1, 0.09, 0.08).mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize("margins", [(0.1, 0.1, 0.03), (0.03, 0.06, 0.1), (0.1, 0.03, 0.06)])
def test_the_loss_refuses_margins_out_of_order(margins):
    with pytest.raises(InputError, match="mu1 > mu2 > mu3"):
        quadruplet_loss(Quadruplets(*torch.zeros(4, 1)), *margins)
