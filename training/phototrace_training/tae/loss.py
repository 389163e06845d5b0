"""The quadruplet loss of the paper's equation 1, and its similarity precision."""

from torch import Tensor

from phototrace_training.tae.config import check_margins
from phototrace_training.tae.quadruplets import Quadruplets


def quadruplet_loss(quadruplets: Quadruplets, mu1: float, mu2: float, mu3: float) -> Tensor:
    """Each quadruplet's loss. With the paper's y = -1, a term is max(0, nearer - farther + margin)."""
    check_margins(mu1, mu2, mu3)
    anchor, positive, weak, negative = quadruplets
    return (
        (_distance(anchor, weak) - _distance(anchor, negative) + mu1).relu()
        + (_distance(positive, weak) - _distance(positive, negative) + mu2).relu()
        + (_distance(anchor, positive) - _distance(anchor, weak) + mu3).relu()
    )


def rightly_ordered(quadruplets: Quadruplets) -> Tensor:
    """Whether d(a, p) < d(a, p') < d(a, n). The mean of this is the similarity precision."""
    anchor, positive, weak, negative = quadruplets
    middle = _distance(anchor, weak)
    return (_distance(anchor, positive) < middle) & (middle < _distance(anchor, negative))


def _distance(first: Tensor, second: Tensor) -> Tensor:
    return (first - second).norm(dim=-1)
