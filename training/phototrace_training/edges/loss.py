"""Several cases as one batch, and how unlikely the scorer finds their true graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from phototrace.provenance.scoring.scorer import HEADS, Inputs
from phototrace_training.edges.examples import ComparedCase

EDIT_WEIGHT = 0.4


@dataclass(frozen=True)
class Batch:
    inputs: tuple[Tensor, ...]
    labels: Tensor
    """(readings, outputs), in the order of the network's."""
    cells: Tensor
    """(4, n): the reading, family, source and target of each reading within a family."""
    sizes: Tensor
    """(families,)."""

    @classmethod
    def of(cls, examples: Sequence[ComparedCase], names: Sequence[str]) -> Batch:
        first_image = np.cumsum([0, *(one.ends.max() + 1 for one in examples)])
        first_reading = np.cumsum([0, *(len(one.ends) for one in examples)])
        targets = np.concatenate([one.ends[:, 1] + first for one, first in zip(examples, first_image, strict=False)])
        inputs = Inputs.of(np.concatenate([one.table(names) for one in examples]), targets)
        families = [
            (first, *family) for one, first in zip(examples, first_reading, strict=False) for family in _families(one)
        ]
        cells = [
            (first + reading, number, source, target)
            for number, (first, _, readings) in enumerate(families)
            for reading, source, target in readings
        ]
        return cls(
            tuple(map(torch.from_numpy, vars(inputs).values())),
            torch.from_numpy(np.concatenate([_labels(one) for one in examples])).float(),
            torch.tensor(cells, dtype=torch.int64).reshape(-1, 4).T,
            torch.tensor([size for _, size, _ in families], dtype=torch.int64),
        )


def _labels(one: ComparedCase) -> np.ndarray:
    is_root = np.isin(one.ends[:, 1], list(one.roots))
    mutual = one.same_photo, one.same_scene, one.common_source
    return np.column_stack([one.is_parent, is_root, *mutual, one.donated, one.is_donor, one.edits])


def _families(one: ComparedCase) -> Iterator[tuple[int, list[tuple[int, int, int]]]]:
    """Each family whose true links were all compared: its size, and its readings with ends numbered within it."""
    pairs = one.ends.tolist()
    for members in nx.connected_components(nx.Graph(one.ends[one.is_parent].tolist())):
        if members & one.roots:
            row = {image: at for at, image in enumerate(members)}
            yield len(row), [(at, row[a], row[b]) for at, (a, b) in enumerate(pairs) if a in row and b in row]


def loss(logits: Tensor, batch: Batch) -> Tensor:
    """A sum over the batch."""
    labels, is_link = batch.labels, batch.labels[:, 0] > 0
    relations = cross_entropy(logits[:, 2 : len(HEADS)], labels[:, 2 : len(HEADS)], reduction="sum")
    edits = cross_entropy(logits[is_link, len(HEADS) :], labels[is_link, len(HEADS) :], reduction="sum")
    return (tree_loss(logits, batch) if len(batch.sizes) else 0) + relations + EDIT_WEIGHT * edits


def tree_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Minus the log probability of each true tree among all rooted trees, which a determinant sums."""
    reading, family, source, target = batch.cells
    size = int(batch.sizes.max())
    scores, labels = logits[reading, :2].double(), batch.labels[reading, :2]
    empty = scores.new_zeros(len(batch.sizes), size, size)
    weights = empty.index_put((family, source, target), scores[:, 0].exp())
    share = 1 / (weights > 0).sum(1)[family, target]  # Every reading of an image repeats that image's root score.
    roots = empty[:, 0].index_put((family, target), scores[:, 1].exp() * share, accumulate=True)
    padding = torch.arange(size) >= batch.sizes[:, None]
    laplacian = torch.diag_embed(weights.sum(1) + padding) - weights
    total = torch.linalg.slogdet(torch.cat([roots[:, None], laplacian[:, 1:]], 1))[1].sum()
    return (total - (scores[:, 0] * labels[:, 0] + scores[:, 1] * labels[:, 1] * share).sum()).float()
