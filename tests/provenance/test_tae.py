import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from phototrace import build_graph
from phototrace.models.embedder import load_embedder
from phototrace.provenance.baselines.frames import frame_patches, keypoint_frames
from phototrace.provenance.baselines.patch_graph import mutual_best, patch_distance, soft_distance
from support import sample

EDITS = (
    lambda image: ImageEnhance.Contrast(image).enhance(1.2),
    lambda image: image.rotate(8, Image.Resampling.BICUBIC),
    ImageOps.mirror,
    lambda image: image.filter(ImageFilter.GaussianBlur(1.2)),
    lambda image: ImageOps.scale(image, 0.8),
)


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_a_chain_of_edits_is_put_in_order(name, tmp_path):
    sample(name).save(tmp_path / "0.jpg", quality=85)
    for number, edit in enumerate(EDITS, 1):
        edit(Image.open(tmp_path / f"{number - 1}.jpg")).save(tmp_path / f"{number}.jpg", quality=85)
    graph = build_graph(tmp_path, "tae")
    assert graph.model == load_embedder().id
    assert sorted(sorted(link.ends) for link in graph.links) == [[number, number + 1] for number in range(5)]


def test_a_mirror_image_is_near_and_another_photo_far():
    def describe(image):
        pixels = np.asarray(image)
        return load_embedder().embed(frame_patches(pixels, keypoint_frames(pixels, 200)))

    photo, mirrored, other = map(describe, (sample(), ImageOps.mirror(sample()), sample("coffee")))
    assert patch_distance(photo, mirrored) < patch_distance(photo, other) / 2


@pytest.mark.parametrize("sampling", ["aligned", "upright"])
@pytest.mark.parametrize("size", [(1, 1), (1, 900), (5, 7), (3, 20_000), (300, 300)])
def test_an_image_with_no_keypoints_still_gives_patches(size, sampling):
    pixels = np.full((*size, 3), 90, np.uint8)
    patches = frame_patches(pixels, keypoint_frames(pixels, 20), sampling)
    assert 1 <= len(patches) <= 20
    assert (patches == 90).all()


def test_a_few_close_matches_outweigh_many_middling_ones():
    photo, others, noise = np.random.default_rng(0).normal(size=(3, 200, 256))
    composite, lookalike = np.concatenate([photo[:10], others[10:]]), photo + 0.8 * noise
    photo, composite, lookalike = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (photo, composite, lookalike))
    assert patch_distance(photo, composite) > patch_distance(photo, lookalike)
    assert soft_distance(photo, photo) == 0 < soft_distance(photo, composite) < soft_distance(photo, lookalike)
    assert soft_distance(photo, composite) == pytest.approx(soft_distance(composite, photo))


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 12))
def test_mutual_best_matches_are_those_that_brute_force_finds(seed, rows, columns):
    vectors = np.random.default_rng(seed).normal(size=(rows + columns, 4))
    first, second = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), [rows])
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    expected = {(row, column) for row, column in enumerate(distances.argmin(1)) if distances[:, column].argmin() == row}
    assert set(zip(*mutual_best(first, second), strict=True)) == expected
    assert patch_distance(first, second) == pytest.approx(np.mean([distances[pair] for pair in expected]))
