import json

import cv2
import numpy as np
import pytest

from phototrace.errors import InputError
from phototrace.images import find_images, load_photo
from phototrace.models.backbone import load_backbone
from phototrace.traces.heatmaps import traces_in
from phototrace_app.models import find_model
from phototrace_training.edits import forgeries
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.job import Job
from phototrace_training.traces.train import TracesConfig, train_traces
from support import sample, write_samples


def material(name):
    pixels = np.asarray(sample(name).resize((300, 200)))
    return Material(pixels, cv2.circle(np.zeros((200, 300), np.uint8), (150, 100), 45, 1, -1))


@pytest.mark.parametrize("seed", range(6))
def test_a_forgery_changes_the_picture_where_its_mask_says(seed):
    host, donor = material("coffee"), material("chelsea")
    for pixels, mask in (forgeries.remove(host, Chance(seed)), forgeries.add(host, donor, Chance(seed))):
        difference = cv2.absdiff(pixels, host.pixels).max(2)
        assert difference[mask > 0].mean() > 10
        assert not difference[cv2.dilate(mask, np.ones((51, 51), np.uint8)) == 0].any()


def test_materials_outline_a_boxed_object_and_redraw_its_photo(tmp_path):
    from phototrace_training.edits.prepare_materials import prepare_materials

    (tmp_path / "photos").mkdir()
    picture = sample("coffee").resize((96, 64))
    picture.paste("blue", (30, 10, 60, 45))
    picture.save(tmp_path / "photos/cup.png")
    (tmp_path / "boxes.jsonl").write_text(json.dumps({"file": "cup.png", "boxes": [{"bbox": [30, 10, 30, 35]}]}))
    assert prepare_materials(tmp_path / "photos", tmp_path / "boxes.jsonl", tmp_path / "made", copies=1) == 1
    made = Material.of(load_photo(find_images(tmp_path / "photos")[0]), tmp_path / "made", Chance(0))
    assert (made.objects[20, 46], made.objects[55, 5]) == (1, 0)
    assert 1 < np.abs(made.redrawn.astype(int) - made.pixels).mean() < 30


def test_a_head_trained_on_ray_learns_and_gives_maps_of_any_shape(db, tmp_path):
    for folder in "ab":
        write_samples(tmp_path / "photos" / folder)
    config = TracesConfig(steps=12, batches=1, batch=1, members=1, validate_every=12, validation_batches=1)
    run = train_traces(tmp_path / "photos", None, config, Job(cpus=1, storage=tmp_path / "storage"))
    features = load_backbone().describe(np.asarray(sample("coffee")), (9, 6))
    assert traces_in(features, find_model(run.model_id, "traces")).filled.shape == (6, 9)
    assert run.metrics["loss"] < 0.8


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "lists no photo"), ('\n{"file": "a.jpg", "boxes": [{"bbox": [NaN, 0, 9, 9]}]}', r"line 2: boxes\.0\.bbox")],
)
def test_unusable_boxes_are_refused_with_the_cause(tmp_path, text, message):
    from phototrace_training.edits.prepare_materials import prepare_materials

    (tmp_path / "boxes.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        prepare_materials(tmp_path, tmp_path / "boxes.jsonl", tmp_path / "made", copies=0)
