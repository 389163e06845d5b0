"""The sizes of a DenseCap. A model's folder holds its own, so the presets can change without breaking it."""

from pathlib import Path

from pydantic import BaseModel

from phototrace.models.folder import ModelCard, read_model_file

KIND = "densecap"
ARCHITECTURE_FILE = "architecture.json"


class Architecture(BaseModel, frozen=True):
    name: str
    backbone: str
    """SigLIP or a timm model, named as on the model hub."""
    stages: tuple[int, ...]
    """The backbone's stages that are read. A timm model's first has a stride of 16."""
    fixed_tensors: int
    """How many of the backbone's first weight and bias tensors never learn."""
    channels: int | None
    """The stages are projected to this many channels and summed. None takes a single stage as it is."""
    side: int
    """Pictures are scaled to this longer side."""
    anchor_sizes: tuple[int, ...]
    proposal_width: int
    proposals: int
    samples: int
    """Regions that the recognition network learns from in a picture, of which at most half are positive."""
    positive_overlap: float
    negative_overlap: float
    grid: int
    recognition_width: int
    language_width: int
    region_at_every_word: bool
    """The original shows the LSTM its region once. Showing it at every word learns from far fewer captions."""
    reads_backbone: bool
    """The LSTM is also shown the region's pretrained features. With few photos, the box losses wash those out of
    the recognition network's code."""
    dropout: float
    final_overlap: float
    """Of two results that overlap more than this, the less confident is dropped."""
    phrases: int = 0
    """With SigLIP, how many phrases a region is projected on. The language model reads nothing else."""


PAPER = Architecture(
    name="paper",
    backbone="timm/vgg16.tv_in1k",
    stages=(4,),
    fixed_tensors=8,
    channels=None,
    side=720,
    anchor_sizes=(64, 128, 256, 512),
    proposal_width=512,
    proposals=300,
    samples=256,
    positive_overlap=0.7,
    negative_overlap=0.3,
    grid=7,
    recognition_width=4096,
    language_width=512,
    region_at_every_word=False,
    reads_backbone=False,
    dropout=0.5,
    final_overlap=0.3,
)

SMALL = Architecture(
    name="small",
    backbone="timm/mobilenetv3_large_100.ra_in1k",
    stages=(3, 4),
    fixed_tensors=0,
    channels=192,
    side=320,
    anchor_sizes=(28, 60, 128, 272),
    proposal_width=96,
    proposals=64,
    samples=40,
    positive_overlap=0.55,
    negative_overlap=0.45,
    grid=3,
    recognition_width=384,
    language_width=192,
    region_at_every_word=True,
    reads_backbone=True,
    dropout=0.1,
    final_overlap=0.5,
)

SIGLIP = SMALL.model_copy(
    update={
        "name": "siglip",
        "backbone": "google/siglip-base-patch16-224",
        "stages": (4, 7, 10),
        "channels": 112,
        "side": 448,
        "anchor_sizes": (48, 96, 192, 340),
        "samples": 64,
        "negative_overlap": 0.5,
        "recognition_width": 256,
        "language_width": 256,
        "dropout": 0.2,
        "phrases": 1000,
    }
)

ARCHITECTURES = {one.name: one for one in (SIGLIP, SMALL, PAPER)}


def read_architecture(folder: Path, card: ModelCard) -> Architecture:
    return Architecture.model_validate_json(read_model_file(folder, card, ARCHITECTURE_FILE))
