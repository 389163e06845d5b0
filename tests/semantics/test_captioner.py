import os

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from check_support import tiny_rules
from phototrace.captioning.captioner import DEFAULT_CAPTIONER, open_captioner
from phototrace.captioning.detector import Detection
from phototrace.captioning.namer import Namer, Names
from phototrace.captioning.pretrained import prominent
from phototrace.captioning.questions import Question
from phototrace.captioning.region_encoder import RegionEncoder
from phototrace.captioning.writers import CaptionWriter, Request, SmolWriter
from phototrace.errors import UnavailableError
from phototrace.images import Box, ImageFile, load_photo
from phototrace.models.hub import model_folder
from phototrace.models.int8 import Int8Linear, has_fast_int8
from phototrace_training.common_sense.names import listed_names
from support import sample


def test_the_default_captioner_names_a_cat_and_boxes_it_in_the_full_size_image(tmp_path):
    canvas = sample("rocket").resize((1800, 1200))
    canvas.paste(sample("chelsea").resize((900, 600)), (800, 500))
    canvas.save(tmp_path / "a.jpg")
    captioner = open_captioner()
    [regions] = captioner.caption([load_photo(ImageFile("a.jpg", tmp_path / "a.jpg"), captioner.max_side)])
    assert [one.confidence for one in regions] == sorted((one.confidence for one in regions), reverse=True)
    assert any("cat" in one.caption and one.box.area == 1800 * 1200 for one in regions)
    [cat] = [one for one in regions if one.label == "cat"]
    assert cat.box.shared_area(Box(x=800, y=500, width=900, height=600)) > 0.8 * max(cat.box.area, 900 * 600 / 2)


@pytest.fixture(scope="module")
def namer():
    return Namer(RegionEncoder(torch.device("cpu")), Names.shipped())


def test_the_namer_overrules_the_detector_but_never_renames_a_person(namer):
    guesses = [Detection(Box(x=0, y=0, width=451, height=300), label, 0.9) for label in ("zebra", "person")]
    cat, person = namer.name(np.array(sample("chelsea")), guesses)
    assert (cat.label in ("cat", "kitten"), person) == (True, guesses[1])
    assert namer.names.rename(guesses[0], np.zeros(768)) is None
    assert namer.names.names == listed_names()


def test_a_misfit_is_read_from_the_surroundings_alone(namer):
    launch_pad, box = np.array(sample("rocket")), Box(x=20, y=300, width=100, height=100)

    def misfit(name, pixels=launch_pad):
        return namer.misfit(pixels, Detection(box, name, 1), [Detection(box, "boat", 1)])

    assert misfit("rocket") < 0 < misfit("sheep")
    assert (misfit("person"), misfit("backpack")) == (None, None)
    (painted := launch_pad.copy())[300:400, 20:120] = 255
    assert misfit("sheep", painted) == misfit("sheep")


def test_the_quick_writer_answers_as_transformers_does():
    folder = model_folder(DEFAULT_CAPTIONER)
    config = AutoConfig.from_pretrained(folder)
    config.text_config.update({"hidden_size": 60, "intermediate_size": 64, "num_hidden_layers": 2})
    config.text_config.initializer_range = config.initializer_range = 0.5
    config.vision_config.update({"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 1})
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(config, dtype=torch.float32).eval()
    processor = AutoProcessor.from_pretrained(folder, do_image_splitting=False, size={"longest_edge": 512})
    pictures = [np.array(sample(name)) for name in ("astronaut", "camera")]
    questions = Question("What is it?", "A", 3), Question("Say what is in the background.", "It is", 6)
    requests = [Request(picture, question) for picture in (0, 1) for question in questions]
    quick, stock = (writer(model, processor).write(pictures, requests) for writer in (SmolWriter, CaptionWriter))
    assert [text for text, _ in quick] == [text for text, _ in stock] and len(set(quick)) == 4
    assert [sure for _, sure in quick] == pytest.approx([sure for _, sure in stock], rel=0.01)


@pytest.mark.skipif(not has_fast_int8(), reason="needs an x86 processor with AVX2")
def test_int8_is_close_and_no_row_depends_on_its_batch():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(256, 64), torch.randn(6, 256) * torch.logspace(-2, 3, 6)[:, None]
    quantised = Int8Linear(linear)
    assert ((quantised(rows) - linear(rows)).norm(dim=1) / linear(rows).norm(dim=1)).max() < 0.03
    assert torch.equal(quantised(rows)[:1], quantised(rows[:1]))


def test_one_of_each_class_is_captioned_before_a_second_of_any():
    def found(label, side):
        return Detection(Box(x=0, y=0, width=side, height=side), label, 0.99)

    crowd = [found("person", 200), found("person", 190), found("person", 180), found("zebra", 60)]
    assert prominent(crowd, 2) == [crowd[0], crowd[3], crowd[1]]


def test_a_model_that_cannot_be_had_says_what_to_do(cli, db, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"file": "a.jpg", "captions": ["a dog on the grass"]}')
    tiny_rules()
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "PHOTOTRACE_WORD_MODEL": "nobody/nothing"}
    done = cli("check", "--captions", tmp_path / "a.jsonl", "--rules-only", check=False, env=environment)
    assert done.returncode == 1 and "hf download nobody/nothing" in done.stderr and "Traceback" not in done.stderr


def test_a_folder_with_no_model_is_one_line(tmp_path):
    sample().save(tmp_path / "a.jpg")
    with pytest.raises(UnavailableError, match="cannot load the model"):
        open_captioner(str(tmp_path)).caption([load_photo(ImageFile("a.jpg", tmp_path / "a.jpg"))])
