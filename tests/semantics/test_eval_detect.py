import json
import os

import pytest

from check_support import tiny_rules
from phototrace.errors import UnavailableError
from phototrace.evaluation.detection import VARIANTS, Variant
from phototrace_app.checking import checks, rules
from phototrace_app.compute.cluster import cluster
from phototrace_app.evaluating.eval_detect import detection_images, evaluate_detection, list_detections
from support import write_samples


def opener_logging_to(folder):
    """Defined in a function so that Ray sends it by value. It tells images by their width."""

    class ByWidth:
        id, max_side = "by width", 256

        def caption(self, photos):
            return [self.regions(photo.width) for photo in photos]

        def regions(self, width):
            from phototrace.captioning.captioner import Region

            if (folder / "offline").exists():
                raise UnavailableError("cannot download the model")
            if width == 640 and not (folder / "mended").exists():
                raise RuntimeError("out of cheese")
            if width == 451 and not (folder / "died").exists():
                (folder / "died").touch()
                os._exit(1)
            with (folder / "log").open("a") as log:
                log.write(f"{width}\n")
            captions = ["a man wearing a shirt", *["a zebra in a kitchen"] * (width in (600, 640))]
            return [Region(box=None, caption=one, confidence=0.9**n) for n, one in enumerate(captions)]

    return lambda name: ByWidth()


def test_failures_are_counted_and_a_rerun_does_only_what_is_left(db, tmp_path):
    tiny_rules()
    forged = write_samples(tmp_path / "forged", ["coffee", "rocket"])
    genuine = write_samples(tmp_path / "genuine", ["astronaut", "chelsea", "coins"])
    (genuine / "coffee.jpg").write_bytes(b"")
    opener = opener_logging_to(tmp_path)

    def evaluate():
        (tmp_path / "log").write_text("")
        return evaluate_detection(forged, genuine, opener=opener)

    with cluster(1):
        (tmp_path / "offline").touch()
        with pytest.raises(UnavailableError, match="cannot download"):
            evaluate()
        (tmp_path / "offline").unlink()
        first = evaluate()
        (tmp_path / "mended").touch()
        second = evaluate()
    assert (tmp_path / "log").read_text() == "640\n" and (tmp_path / "died").exists()
    assert [(one.forged, one.genuine, one.failed) for one in (first, second)] == [(2, 4, 2), (2, 4, 1)]
    assert [one.figures[0].true_positive_rate.value for one in (first, second)] == [0.5, 1]
    assert second.figures[0].false_alarms.value == 0.25
    by_variant = {one.variant: one for one in second.figures}
    assert tuple(by_variant) == VARIANTS and by_variant[Variant(k=1)].true_positive_rate.value == 0
    images = detection_images(first.id)
    errors = {one.file: one.error for one in images if one.error}
    assert errors == {"rocket.jpg": "RuntimeError: out of cheese", "coffee.jpg": "empty file"}
    assert len(checks.previews([one.sha256 for one in images])) == 4

    assert evaluate() == second
    rules.add_rule("a zebra in a kitchen", "normal")
    assert evaluate().figures[0].true_positive_rate.value == 0
    assert (tmp_path / "log").read_text() == "" and len(list_detections()) == 3


def test_the_command_on_files_of_captions(db, cli, tmp_path):
    tiny_rules()
    for name, caption in (("forged", "a zebra in a kitchen"), ("genuine", "a man wearing a shirt")):
        lines = (json.dumps({"file": f"{n}.jpg", "captions": [caption]}) for n in range(3))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    printed = cli("eval", "detect", tmp_path / "forged.jsonl", tmp_path / "genuine.jsonl").stdout
    assert "default mode" in printed and "paper mode" in printed
    assert list_detections()[0].figures[0].auc.value == 1
