import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor, SiglipVisionModel

from check_support import tiny_rules
from phototrace.captioning.captioner import open_captioner
from phototrace.captioning.densecap.architecture import SIGLIP
from phototrace.captioning.densecap.views import CROP_SIDE
from phototrace.captioning.questions import Question
from phototrace.captioning.siglip import load_image_tower
from phototrace.captioning.vision_language import VisionLanguageCaptioner
from phototrace.captioning.writers import CaptionWriter, SmolWriter
from phototrace.errors import UnavailableError
from phototrace.images import Box, ImageFile, load_photo
from phototrace.models.hub import REVISIONS, model_folder
from phototrace.models.int8 import Int8Linear, has_fast_int8
from support import encoded, sample

SMOL = "HuggingFaceTB/SmolVLM-500M-Instruct"
CAT = Box(x=800, y=500, width=900, height=600)


@pytest.fixture(scope="module")
def composite():
    canvas = sample("rocket").resize((1800, 1200))
    canvas.paste(sample("chelsea").resize((CAT.width, CAT.height)), (CAT.x, CAT.y))
    return load_photo(ImageFile("a.jpg", encoded(canvas)), 768)


def test_the_shipped_densecap_names_a_pasted_cat_and_boxes_it_in_the_full_size_image(composite):
    [regions] = open_captioner("densecap").caption([composite])
    assert [one.confidence for one in regions] == sorted((one.confidence for one in regions), reverse=True)
    cat = next(one for one in regions if one.label in ("cat", "kitten"))
    assert cat.caption.startswith(f"a {cat.label} ") and cat.pasted > -1.5 and cat.misfit > 0
    assert cat.box.shared_area(CAT) > 0.5 * max(cat.box.area, CAT.area)


@pytest.mark.parametrize("size", [(16, 16), (2000, 20), (20, 2000)])
def test_any_shape_gets_a_caption_and_boxes_inside_it(size):
    [regions] = open_captioner().caption([load_photo(ImageFile("a.jpg", encoded(sample().resize(size))), 768)])
    assert regions and all(one.box.corners[2] <= size[0] and one.box.corners[3] <= size[1] for one in regions)


def test_the_id_covers_revision_and_precision_without_importing_torch():
    code = (
        "from phototrace.captioning.captioner import *; import sys; print(open_captioner().id, 'torch' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert REVISIONS[SIGLIP.backbone][:10] in said
    assert torch.cuda.is_available() or said.endswith(f"[{'int8' if has_fast_int8() else 'float32'}] False\n")


def test_the_image_tower_answers_as_transformers_does():
    pixels = torch.tensor(np.array(sample("coffee").resize((224, 224))))
    with torch.inference_mode():
        stock = SiglipVisionModel.from_pretrained(model_folder(SIGLIP.backbone))(
            pixels.permute(2, 0, 1)[None] / 127.5 - 1
        )
        own = load_image_tower(SIGLIP.backbone, torch.device("cpu")).embed(pixels)
    assert torch.cosine_similarity(stock.pooler_output[0], own, 0) > 0.99


def test_a_small_crop_is_seen_much_as_at_full_size():
    tower, pixels = load_image_tower(SIGLIP.backbone, torch.device("cpu")), torch.tensor(np.array(sample("coffee")))
    assert tower.embed(pixels) @ tower.embed(pixels, CROP_SIDE) > 0.9


def test_a_vision_language_model_writes_about_what_densecap_finds(composite):
    class Echo:
        def write(self, pixels, questions):
            return [(" here", 0.5)] * len(questions)

    captioner = VisionLanguageCaptioner(SMOL)
    captioner._writer = Echo()
    [regions] = captioner.caption([composite])
    [cat] = [one for one in regions if one.label in ("cat", "kitten")]
    assert cat.caption == f"a {cat.label} is here" and cat.pasted is not None
    assert [one.caption for one in regions].count("the background is here") == 1


def test_the_quick_writer_answers_as_transformers_does():
    folder = model_folder(SMOL, "config.json")
    config = AutoConfig.from_pretrained(folder)
    config.text_config.update({"hidden_size": 60, "intermediate_size": 64, "num_hidden_layers": 2})
    config.text_config.initializer_range = config.initializer_range = 0.5
    config.vision_config.update({"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 1})
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(config, dtype=torch.float32).eval()
    processor = AutoProcessor.from_pretrained(folder, do_image_splitting=False, size={"longest_edge": 512})
    questions = Question("What is it?", "A", 3), Question("Say what is in the background.", "It is", 6)
    pixels = np.array(sample("astronaut"))
    quick, stock = (writer(model, processor).write(pixels, questions) for writer in (SmolWriter, CaptionWriter))
    assert [text for text, _ in quick] == [text for text, _ in stock] and len(set(quick)) == 2
    assert [sure for _, sure in quick] == pytest.approx([sure for _, sure in stock], rel=0.01)


@pytest.mark.skipif(not has_fast_int8(), reason="needs an x86 processor with AVX2")
def test_int8_is_close_and_no_row_depends_on_its_batch():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(256, 64), torch.randn(6, 256) * torch.logspace(-2, 3, 6)[:, None]
    quantised = Int8Linear(linear)
    assert ((quantised(rows) - linear(rows)).norm(dim=1) / linear(rows).norm(dim=1)).max() < 0.03
    assert torch.equal(quantised(rows)[:1], quantised(rows[:1]))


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
