"""Outlining the objects of photos with SAM 2, and drawing the photos anew with Stable Diffusion's autoencoder."""

from pathlib import Path

import cv2
import numpy as np
import torch
from diffusers import AutoencoderKL
from torch.nn.functional import interpolate
from transformers import Sam2Model

from phototrace.images import Photo, Pixels, find_images, try_load_photo
from phototrace.images.encode import to_jpeg, to_png
from phototrace.models.backbone import DEVIATION, MEAN, resized
from phototrace.models.hub import model_folder, prepare_device
from phototrace.outputs import write_output
from phototrace.progress import Progress, silent, tracked
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.fills import wobble
from phototrace_training.edits.materials import objects_file

SEGMENTER, AUTOENCODER = "facebook/sam2.1-hiera-tiny", "stabilityai/sd-vae-ft-mse"
MAX_SIDE = 1024
SEGMENTER_SIDE, POINTS_A_SIDE = 1024, 10
MIN_QUALITY, SHARES = 0.75, (0.003, 0.5)
MOST_AT_EDGE = 0.3
"""Of an outline's length. Skies, walls and floors run along the picture's edge; objects mostly do not."""


@torch.inference_mode()
def prepare_materials(photos: Path, out: Path, copies: int, progress: Progress = silent) -> int:
    """Returns the number of photos. Those that are done are kept, so a second run resumes."""
    device = prepare_device()
    precision = torch.bfloat16 if device.type == "cuda" else torch.float32
    segmenter = Sam2Model.from_pretrained(model_folder(SEGMENTER)).to(device, precision)
    autoencoder = AutoencoderKL.from_pretrained(model_folder(AUTOENCODER), torch_dtype=precision).to(device)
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
            write_output(path, to_png(cv2.cvtColor(_objects(segmenter, photo.pixels), cv2.COLOR_GRAY2RGB)))
    return done


def _objects(segmenter: Sam2Model, pixels: Pixels) -> np.ndarray:
    """A number for each pixel's object. The largest masks go first, so that a person is kept and not their shirt."""
    square = torch.from_numpy((resized(pixels, (SEGMENTER_SIDE,) * 2) - MEAN) / DEVIATION).permute(2, 0, 1)
    steps = (torch.arange(POINTS_A_SIDE) + 0.5) * SEGMENTER_SIDE / POINTS_A_SIDE
    points = torch.cartesian_prod(steps, steps)[None, :, None].to(segmenter.device)
    found = segmenter(square[None].to(segmenter.device, segmenter.dtype), points)
    logits = found.pred_masks.flatten(0, 2)[found.iou_scores.flatten() > MIN_QUALITY].float()
    shares = (logits > 0).float().mean((1, 2))
    steady = (logits > 1).sum((1, 2)) > 0.88 * (logits > -1).sum((1, 2))
    order = shares.argsort(descending=True)
    objects = np.zeros(pixels.shape[:2], np.uint8)
    for at in order[(steady & (shares > SHARES[0]) & (shares < SHARES[1]))[order]]:
        mask = (interpolate(logits[at][None, None], pixels.shape[:2], mode="bicubic")[0, 0] > 0).cpu().numpy()
        if mask.any() and objects[mask].astype(bool).mean() < 0.1 and _is_object(mask):
            objects[mask] = min(255, int(objects.max()) + 1)
    return objects


def _is_object(mask: np.ndarray) -> bool:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = max(outlines, key=len)[:, 0]
    at_edge = ((points < 3) | (points > np.array(mask.shape[::-1]) - 4)).any(1).mean()
    return bool(at_edge < MOST_AT_EDGE and 0.85 < cv2.contourArea(points) / mask.sum() < 1.25)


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
