import io

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from check_support import FakeCaptioner, tiny_rules
from phototrace.commonsense.caption_files import described_by
from phototrace.commonsense.entries import abnormal_entry
from phototrace.commonsense.results import CheckOptions
from phototrace.errors import InputError, NotFoundError
from phototrace.images import Box, ImageFile
from phototrace_app.checking import checks, judging, rules
from phototrace_app.checking.rule_building import build_rules, store_entries
from phototrace_cli.main import app
from support import sample, write_samples

ODD = ["a zebra standing in a kitchen", "a zebra"]


@pytest.fixture
def default_set(db):
    tiny_rules()


def check(*captions, **options):
    [result] = checks.check_captions([described_by("a.jpg", captions)], CheckOptions(**options))
    return result


def test_the_papers_mode(db):
    for caption in ("a dog is on the grass", "a dog is in the air", "a cat on a sofa"):
        rules.add_rule(caption, "normal", "paper")
    store_entries([abnormal_entry("the dog is in the air")], "forgeries", "paper")
    paper = {"mode": "paper", "rule_set": "paper"}
    captions = ["a dog is on the green grass", "A dog is on the green grass.", "cats on a sofa", "a cow on a sofa"]
    assert [check(*captions, k=k, **paper).flagged for k in (1, 2, 3)] == [False, False, True]
    [absent] = check(*captions, **paper).findings
    assert (absent.statement, absent.reason) == ("cow on sofa", "no_normal_rule")
    assert check("a small dog is in the air", **paper).findings[0].rule.text == "dog be in air"
    assert not check("a small dog is in the air", normal_only=True, **paper).flagged


def test_images_are_captioned_once_and_judged_by_todays_rules(default_set, tmp_path):
    folder = write_samples(tmp_path, ["chelsea", "coffee"])
    captioner = FakeCaptioner({"coffee.jpg": ["a man wearing a shirt"]})
    before = list(checks.check_images(folder, captioner=captioner))
    rules.add_rule("a dog is lying on grass", "abnormal")
    rules.add_rule("men wear shirts", "abnormal")
    (folder / "coffee.jpg").rename(folder / "renamed.jpg")
    after = list(checks.check_images(folder, captioner=captioner))
    assert captioner.seen == ["chelsea.jpg", "coffee.jpg"]
    assert [one.flagged for one in before] == [False, False]
    assert [(one.file, one.flagged) for one in after] == [("chelsea.jpg", False), ("renamed.jpg", True)]
    assert after[0].rules_version == before[0].rules_version + 2
    assert checks.load_check(before[1].id) == before[1]
    assert [one.id for one in checks.list_checks(flagged=True)] == [after[1].id]
    list(checks.check_images(folder, CheckOptions(mode="paper"), other := FakeCaptioner(id="other")))
    assert len(other.seen) == 2


def test_a_captioner_borrows_no_calibration_but_keeps_its_own_at_another_precision(default_set, tmp_path):
    folder, unknown = write_samples(tmp_path, ["coffee"]), FakeCaptioner(id="other [int8]")
    with pytest.raises(InputError, match=r"has no calibration.*phototrace calibrate"):
        checks.check_images(folder, captioner=unknown)
    assert unknown.seen == []
    genuine = [described_by(f"{n}.jpg", ["a dog on the grass"]) for n in range(19)]
    judging.calibrate("mine", [one.model_copy(update={"captioner": "other [cuda]"}) for one in genuine])
    assert next(checks.check_images(folder, captioner=unknown)).calibration == "mine (19 photos)"


def test_boxes_are_in_the_upright_frame_and_unusable_files_are_named(default_set, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    sample("coffee").save(tmp_path / "a.jpg", exif=exif)
    Image.new("RGB", (99, 99), "red").save(tmp_path / "b.png")
    (tmp_path / "c.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:3000])
    turned, flat, cut = checks.check_images(tmp_path, captioner=FakeCaptioner(otherwise=ODD))
    assert (turned.width, turned.height) == (400, 600)
    assert turned.findings[0].box == Box(x=100, y=150, width=200, height=300)
    assert (flat.reason, cut.reason[:9]) == ("too little detail", "truncated")


@pytest.mark.parametrize("caption", ["ein Zebra steht auf dem Herd einer kleinen Küche", "厨房里的斑马", "..."])
def test_captions_in_another_language_get_no_verdict(default_set, caption):
    assert check(caption).reason == "the captions are not in English"
    assert check(caption, *ODD).flagged


def test_pictures_are_stored_without_loss_and_previews_have_no_metadata(default_set, tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "the photographer"})
    sample("coffee").save(tmp_path / "a.jpg", exif=exif)
    Image.fromarray(noise := np.random.default_rng(0).integers(0, 256, (700, 700, 3), np.uint8)).save(
        tmp_path / "b.bmp"
    )
    small, large = (one.sha256 for one in checks.check_images(tmp_path, captioner=FakeCaptioner()))
    stored, preview = checks.stored_pictures([small, large]), checks.previews([small])[small]
    assert stored[small] == (tmp_path / "a.jpg").read_bytes()
    assert stored[large].startswith(b"\x89PNG") and np.array_equal(Image.open(io.BytesIO(stored[large])), noise)
    assert Image.open(io.BytesIO(preview)).size == (400, 600) and b"the photographer" not in preview


def test_marking_a_finding_makes_a_rule_that_holds(default_set):
    first = check(*ODD)
    for kind in ("normal", "abnormal", "normal"):
        assert checks.mark_finding(first.id, 0, kind).text == "zebra in kitchen"
        again = checks.recheck(first.id)
        assert again.flagged == (kind == "abnormal")
        assert [rule.text for rule in again.cleared_by] == ["zebra in kitchen"] * (kind == "normal")
    assert "cleared by the normal rule" in checks.check_report([again])
    assert check("a tiger standing in a kitchen").flagged
    with pytest.raises(NotFoundError):
        checks.mark_finding(first.id, 7, "normal")


def test_recalibrating_on_ones_own_photos(default_set):
    stage = [described_by(f"{n}.jpg", ["a zebra standing in a kitchen"]) for n in range(19)]
    with pytest.raises(InputError, match="there are 18"):
        judging.calibrate("film set", stage[:18] * 2)
    count, [left_out] = judging.calibrate("film set", [*stage, described_by("de.jpg", ["ein Zebra steht dort"])])
    assert (count, left_out.file, left_out.reason) == (19, "de.jpg", "the captions are not in English")
    result = check("a zebra standing in a kitchen")
    assert (result.flagged, result.calibration) == (False, "film set (19 photos)")
    with pytest.raises(InputError, match="at least 99"):
        check(*ODD, false_alarm_rate=0.01)
    judging.reset_calibration()
    assert check("a zebra standing in a kitchen").flagged


def test_an_imported_rule_flags_unless_genuine_photos_break_it_too(default_set):
    store_entries([abnormal_entry("men wear shirts")], "forgeries", "default")
    assert check("a man wearing a shirt").flagged
    judging.calibrate("office", [described_by(f"{n}.jpg", ["a man wearing a shirt"]) for n in range(19)])
    assert not check("a man wearing a shirt").flagged


def test_photos_that_gave_rules_do_not_calibrate(default_set, tmp_path):
    for n in range(19):
        sample("coffee").crop((n, n, n + 64, n + 64)).save(tmp_path / f"{n}.png")
    assert judging.calibrate_on_images([tmp_path], FakeCaptioner()) == (19, [])
    build_rules(tmp_path, captioner=FakeCaptioner())
    with pytest.raises(InputError, match="gave no rules"):
        judging.calibrate_on_images([tmp_path], FakeCaptioner())


def test_the_report_draws_boxes_and_keeps_names_as_text(default_set, tmp_path, browser):
    content = (write_samples(tmp_path, ["coffee"]) / "coffee.jpg").read_bytes()
    files = [ImageFile('<b>"x".jpg', content), ImageFile("<i>empty.jpg", b"")]
    results = list(checks.check_images(files, captioner=FakeCaptioner(otherwise=[*ODD, "<u>a</u> stove"])))
    page = browser.new_page()
    page.set_content(checks.check_report(results))
    picture, box = (page.locator(name).first.bounding_box() for name in ("svg image", "svg rect"))
    assert box["width"] == pytest.approx(picture["width"] / 2, abs=12)
    assert page.locator("b, i, u").count() == 0
    for words in ('<b>"x".jpg', "<i>empty.jpg", "zebra in kitchen", "A plausible forgery passes"):
        assert words in page.inner_text("main")
    page.close()


def test_the_rules_commands(default_set, tmp_path):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})
        assert done.exit_code == 0, done.output
        return " ".join(done.output.split())

    (tmp_path / "a.txt").write_text("a goat in a tree")
    (tmp_path / "a.jsonl").write_text('{"file": "[red]a.jpg", "captions": ["a goat in a tree"]}')
    mine = "--set", "mine"
    run("rules", "new", "mine", "--empty")
    assert "1 rules from 1 captions" in run("rules", "build", tmp_path / "a.txt", *mine)
    assert "0 of 1 flagged" in run("check", "--captions", tmp_path / "a.jsonl", *mine)
    run("rules", "add", "<farm animal> in <tree>", "--abnormal", *mine)
    assert "[red]a.jpg 1.000 unusual" in run("check", "--captions", tmp_path / "a.jsonl", *mine)
    assert "goat in tree" in run("rules", "conflicts", *mine)
    run("rules", "export", tmp_path / "out.csv", *mine)
    run("rules", "remove", "<farm animal> in <tree>", "--abnormal", *mine)
    assert run("rules", "search", "--abnormal", *mine) == "None."
    run("rules", "import", tmp_path / "out.csv", "--set", "copy")
    run("rules", "drop", "mine", "--yes")
    assert {one.name: one.abnormal for one in rules.list_sets()}["copy"] == 1
    assert "mine" not in run("rules", "sets")
