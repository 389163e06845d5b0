import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from phototrace.errors import UnavailableError
from phototrace.retrieval.codes import CODE_BITS, Guesses, postings, prefix_bits, read_poses
from phototrace.retrieval.projection import AXES, SHIPPED, load_model
from phototrace.retrieval.sketch import POINT, VIEW_BYTES, Sketch, levels_of
from support import sample

MODEL = load_model()
levels = arrays(np.uint8, (1, AXES), elements=st.integers(0, 15))


def table_of(levels, **pose):
    table = np.zeros(len(levels), POINT)
    table["levels"] = levels[:, ::2] << 4 | levels[:, 1::2]
    for name, value in pose.items():
        table[name] = value
    return table


@given(levels)
def test_a_mirror_changes_a_keypoints_handedness_and_not_its_code(levels):
    (code, pose), (mirrored_code, mirrored_pose) = (
        postings(table_of(one), MODEL) for one in (levels, np.where(MODEL.odd, 15 - levels, levels))
    )
    assert code == mirrored_code and 0 <= code[0] < 2**CODE_BITS
    assert read_poses(pose).left_handed != read_poses(mirrored_pose).left_handed


@given(levels, st.integers(1, 10**8))
def test_the_guess_with_most_evidence_is_the_keypoints_own_code(levels, images):
    table = table_of(levels)
    guesses = Guesses(table, MODEL, prefix_bits(images), 20)
    evidence = guesses.evidence(np.arange(20), guesses.probes.codes)
    assert (levels_of(table) == levels).all()
    assert evidence[guesses.probes.codes == postings(table, MODEL)[0][0]].max() == evidence.max()


@given(st.integers(0, 16_000), st.integers(0, 16_000), st.integers(0, 127), st.integers(0, 255))
def test_a_posting_keeps_its_keypoints_pose(x, y, size, angle):
    table = table_of(np.zeros((1, AXES), np.uint8), x=x, y=y, size=size, angle=angle)
    kept, exact = (
        read_poses(postings(table, MODEL)[1].astype(np.int64)),
        Sketch(np.zeros((9, 9)), table, MODEL).keypoints,
    )
    assert abs(kept.places[0] - complex(*exact.points[0])) < 3
    assert abs(kept.frames[0] / exact.frames[0] - 1) < 0.05


def test_what_is_stored_has_not_changed_without_a_new_version():
    """If this fails, stored collections no longer match: raise model.VERSION, then renew these values."""
    sketch = Sketch.of(np.asarray(sample("chelsea")), MODEL)
    codes, _ = postings(sketch.table, MODEL)
    assert MODEL.id == "search1-9036c1c9675c"
    assert (
        len({29949436437795, 97174252930820, 126110297640454, 102850458110026, 103002262321534} & set(codes.tolist()))
        >= 3
    )


def test_the_busiest_view_fits_its_room():
    noise = np.random.default_rng(0).integers(0, 256, (300, 340, 3), np.uint8)
    assert len(Sketch.of(noise, MODEL).pack().view) < 1.5 * VIEW_BYTES


def test_a_damaged_model_is_named(tmp_path):
    (tmp_path / "model").write_bytes(SHIPPED.read_bytes()[:5000])
    with pytest.raises(UnavailableError, match="damaged"):
        load_model(tmp_path / "model")
