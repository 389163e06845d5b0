"""Outlining the objects of photos with SAM 2, and drawing the photos anew with Stable Diffusion's autoencoder."""

from pathlib import Path

import cv2
import numpy as np
import torch
from diffusers import AutoencoderKL
from pydantic import BaseModel, ValidationError
from torch.nn.functional import interpolate
from transformers import Sam2Config, Sam2Model

from phototrace.errors import InputError, first_problem
from phototrace.images import Photo, Pixels, find_images, try_load_photo
from phototrace.images.encode import to_jpeg, to_png
from phototrace.models.backbone import DEVIATION, MEAN, resized
from phototrace.models.hub import model_folder, prepare_device
from phototrace.outputs import write_output
from phototrace.progress import Progress, silent, tracked
from phototrace.tables import read_lines
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.fills import wobble
from phototrace_training.edits.materials import objects_file

SEGMENTER, AUTOENCODER = "facebook/sam2.1-hiera-tiny", "stabilityai/sd-vae-ft-mse"
MAX_SIDE = 1024
SEGMENTER_SIDE = 512
MIN_QUALITY = 0.7
BOX_SHARES = (0.006, 0.75)
MOST_BOXES = 8


class _Annotation(BaseModel, allow_inf_nan=False):
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False


class _BoxedPhoto(BaseModel):
    file: Path
    boxes: list[_Annotation] | None = None


@torch.inference_mode()
def prepare_materials(photos: Path, boxes: Path, out: Path, copies: int, progress: Progress = silent) -> int:
    """Returns the number of photos. Those that are done are kept, so a second run resumes."""
    boxed, device = _read_boxes(boxes), prepare_device()
    precision = torch.bfloat16 if device.type == "cuda" else torch.float32
    segmenter = _segmenter().to(device, precision)
    autoencoder = AutoencoderKL.from_pretrained(
        model_folder(AUTOENCODER), torch_dtype=precision, low_cpu_mem_usage=False
    ).to(device)
    files, done = find_images(photos), 0
    for file in tracked(files, "Preparing photos", len(files), progress):
        photo = try_load_photo(file, MAX_SIDE)
        if not isinstance(photo, Photo):
            continue
        done += 1
        if not (path := objects_file(out, photo)).exists():
            for number in range(copies):
                drawn = _redrawn(autoencoder, photo.pixels, Chance(f"{photo.sha256}/{number}"))
                write_output(path.with_name(f"redrawn-{number}.jpg"), to_jpeg(drawn, 97))
            objects = _objects(segmenter, photo, boxed.get(Path(file.name).name, []))
            write_output(path, to_png(cv2.cvtColor(objects, cv2.COLOR_GRAY2RGB)))
    return done


def _segmenter() -> Sam2Model:
    """At half its usual size, which a laptop can afford."""
    config = Sam2Config.from_pretrained(folder := model_folder(SEGMENTER))
    config.prompt_encoder_config.image_size = SEGMENTER_SIDE
    config.vision_config.backbone_feature_sizes = [[SEGMENTER_SIDE // stride] * 2 for stride in (4, 8, 16)]
    return Sam2Model.from_pretrained(folder, config=config)


def _read_boxes(file: Path) -> dict[str, list[_Annotation]]:
    rows = []
    for number, line in enumerate(read_lines(file), 1):
        try:
            rows += [_BoxedPhoto.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(f"{file}, line {number}: {first_problem(error)}") from error
    if not rows:
        raise InputError(f"{file} lists no photo")
    return {row.file.name: row.boxes or [] for row in rows}


def _objects(segmenter: Sam2Model, photo: Photo, annotations: list[_Annotation]) -> np.ndarray:
    """A number for each pixel's object. The largest go first, so that a person is kept whole and not their tie."""
    objects, size = np.zeros(photo.pixels.shape[:2], np.uint8), (photo.width, photo.height)
    boxes = np.array([one.bbox for one in annotations if not one.iscrowd], np.float32).reshape(-1, 2, 2) / size
    boxes = boxes[np.argsort(-boxes[:, 1].prod(1))]
    boxes = boxes[np.digitize(boxes[:, 1].prod(1), BOX_SHARES) == 1][:MOST_BOXES]
    if not len(boxes):
        return objects
    square = torch.from_numpy((resized(photo.pixels, (SEGMENTER_SIDE,) * 2) - MEAN) / DEVIATION).permute(2, 0, 1)
    corners = torch.from_numpy(boxes.cumsum(1).reshape(1, -1, 4) * SEGMENTER_SIDE).to(segmenter.device, torch.float32)
    found = segmenter(square[None].to(segmenter.device, segmenter.dtype), input_boxes=corners, multimask_output=False)
    for logits in found.pred_masks.flatten(0, 2)[found.iou_scores.flatten() > MIN_QUALITY].float():
        mask = (interpolate(logits[None, None], objects.shape, mode="bicubic")[0, 0] > 0).cpu().numpy()
        if mask.any() and objects[mask].astype(bool).mean() < 0.3:
            objects[mask] = objects.max() + 1
    return objects


def _redrawn(autoencoder: AutoencoderKL, pixels: Pixels, chance: Chance) -> Pixels:
    """A round trip or two. The latents are disturbed, since a generator does not give back those that it took."""
    zoom = chance.uniform(0.6, 1.1)
    size = tuple(max(64, round(side * zoom / 64) * 64) for side in pixels.shape[1::-1])
    start = wobble(pixels, chance, chance.spread(0.4, 2), chance.spread(8, 40)) if chance.happens(0.5) else pixels
    image = torch.from_numpy(resized(start, (size[0], size[1]))).to(autoencoder.device, autoencoder.dtype)
    image = image.permute(2, 0, 1)[None] / 127.5 - 1
    for _ in range(chance.weighted({1: 3, 2: 1})):
        latents = autoencoder.encode(image).latent_dist.mode()
        noise = torch.from_numpy(chance.arrays().standard_normal(latents.shape, np.float32)).to(latents)
        image = autoencoder.decode(latents + noise * latents.std() * chance.spread(0.01, 0.15)).sample.clamp(-1, 1)
    drawn = ((image[0].float() + 1) * 127.5).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()
    return resized(drawn, pixels.shape[1::-1])
