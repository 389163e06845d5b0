"""Learning DELF's attention and PCA from unlabelled photos.

The paper's attention learns by telling landmarks apart from a weighted sum of their features. Here each photo is a
class of its own, and its examples are edited views of it.
"""

from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from torch.nn.utils.rnn import pad_sequence

from phototrace.errors import InputError
from phototrace.images import Pixels, Skipped, find_images, load_photos
from phototrace.outputs import write_output
from phototrace.progress import Progress, silent, tracked
from phototrace.provenance.baselines.delf import CHANNELS, DIMENSIONS, DelfHead, backbone, feature_map
from phototrace_training.edits import geometry_edits, tone_edits
from phototrace_training.edits.chance import Chance

MOST_PHOTOS, PHOTO_SIDE, VIEWS, VIEW_SIDES = 1000, 640, 4, (160, 288)
BATCH, LEARNING_RATE, TEMPERATURE = 32, 1e-3, 0.05
TONES = (tone_edits.brightness, tone_edits.contrast, tone_edits.saturation, tone_edits.blur)


def train_delf(
    folder: Path, out: Path, steps: int, credit: str, on_skipped: Callable[[Skipped], None], progress: Progress = silent
) -> None:
    photos, skipped = load_photos(find_images(folder)[:MOST_PHOTOS], PHOTO_SIDE, progress)
    for one in skipped:
        on_skipped(one)
    if len(photos) < 2:
        raise InputError(f"training needs at least two usable photos, and {folder} has {len(photos)}")
    chance = Chance(0)
    torch.manual_seed(0)
    described = tracked(photos, "Describing views", len(photos), progress)
    views = [_view(photo.pixels, chance) for photo in described for _ in range(VIEWS)]
    head = DelfHead()
    _fit_attention(head, views, steps, progress)
    _fit_pca(head, views)
    weights = {name: tensor.half() for name, tensor in head.state_dict().items()}
    write_output(out, safetensors.torch.save(weights, {"credit": credit}))


def _view(pixels: Pixels, chance: Chance) -> Tensor:
    edited = chance.choice(TONES)(geometry_edits.crop(pixels, chance), chance)
    return feature_map(edited, chance.randint(*VIEW_SIDES), backbone())[0].half().cpu()


def _fit_attention(head: DelfHead, views: list[Tensor], steps: int, progress: Progress) -> None:
    """A view must find its photo among the others by the features that attention keeps."""
    classifier = nn.Parameter(torch.stack([normalize(view.float()).mean(dim=0) for view in views[::VIEWS]]))
    centre = classifier.detach().mean(dim=0)
    optimizer = torch.optim.Adam([*head.attention.parameters(), classifier], LEARNING_RATE)
    for _ in tracked(range(steps), "Learning attention", steps, progress):
        chosen = torch.randint(len(views), (BATCH,))
        features = pad_sequence([views[at] for at in chosen], batch_first=True).float()
        weights = head.attention(features) * features.any(dim=2, keepdim=True)
        pooled = (weights * (normalize(features, dim=2) - centre)).sum(dim=1)
        loss = cross_entropy(normalize(pooled) @ normalize(classifier - centre).T / TEMPERATURE, chosen // VIEWS)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


@torch.no_grad()
def _fit_pca(head: DelfHead, views: list[Tensor]) -> None:
    """With whitening, as in the paper."""
    features = normalize(torch.cat(views[::VIEWS]).float())
    variances, axes = torch.linalg.eigh(features.T.cov())
    head.pca.weight.copy_((axes / variances.clamp(min=1e-8).sqrt())[:, CHANNELS - DIMENSIONS :].T)
    head.pca.bias.copy_(-head.pca.weight @ features.mean(dim=0))
