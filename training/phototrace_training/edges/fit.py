"""Training and calibrating a link scorer."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from phototrace.progress import Progress, silent, tracked
from phototrace.provenance.scoring.scorer import HEADS
from phototrace_training.edges.examples import ComparedCase
from phototrace_training.edges.loss import Batch, loss
from phototrace_training.edges.network import LinkScorer

CASES_A_BATCH = 24
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.15
JITTER = 0.08
CALIBRATION_STEPS = 60


def fit(
    examples: Sequence[ComparedCase],
    names: Sequence[str],
    members: int,
    epochs: int,
    progress: Progress = silent,
    start: Path | None = None,
) -> LinkScorer:
    torch.manual_seed(0)
    scorer = LinkScorer(torch.from_numpy(np.concatenate([one.table(names) for one in examples])), members)
    if start:
        scorer.start_from(start, names)
    rate = LEARNING_RATE / 3 if start else LEARNING_RATE
    for number, member in enumerate(scorer.members):
        chance = random.Random(number)
        mixed = chance.sample(list(examples), len(examples))
        batches = [Batch.of(mixed[at : at + CASES_A_BATCH], names) for at in range(0, len(mixed), CASES_A_BATCH)]
        optimiser = torch.optim.AdamW(member.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, epochs * len(batches), pct_start=0.15)
        for _ in tracked(range(epochs), f"Training network {number + 1} of {members}", epochs, progress):
            for batch in chance.sample(batches, len(batches)):
                features = scorer.standardised(batch.inputs[0])
                features += JITTER * torch.randn_like(features)
                optimiser.zero_grad()
                (loss(member(features, *batch.inputs[1:]), batch) / CASES_A_BATCH).backward()
                torch.nn.utils.clip_grad_norm_(member.parameters(), 5)
                optimiser.step()
                schedule.step()
    return scorer.eval()


def calibrate(scorer: LinkScorer, batch: Batch) -> None:
    """Temperature scaling on held-out cases: one factor for the tree's scores, and one for each relation."""
    with torch.no_grad():
        logits = scorer(*batch.inputs)
    kinds = len(scorer.calibration) - len(HEADS)
    factor_of = torch.tensor([0, *range(len(HEADS) - 1), *[len(HEADS) - 1] * kinds])
    logs = torch.zeros(len(HEADS), requires_grad=True)
    optimiser = torch.optim.Adam([logs], 0.02)
    for _ in range(CALIBRATION_STEPS):
        optimiser.zero_grad()
        (loss(logits * logs.exp()[factor_of], batch) + logs.square().sum()).backward()
        optimiser.step()
    scorer.calibration.copy_(logs.detach().exp().clamp(max=1)[factor_of])
