"""The link scorer: it reads each pair both ways, then weighs the pair against its rivals."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from phototrace.models.folder import WEIGHTS, read_card, read_model_file
from phototrace.provenance.scoring.scorer import EDIT_KINDS, HEADS, KIND, OUTPUTS, UNLISTED_OUTPUTS

WIDTH = 128
ROUNDS = 2
MOST_DEVIATIONS = 5
MOST_SCORE = 11
FEATURE_DROPOUT = 0.03
DROPOUT = 0.1


def _block(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Dropout(DROPOUT), nn.Linear(hidden, outputs))


def _reversed(rows: Tensor) -> Tensor:
    return rows.reshape(-1, 2, rows.shape[1]).flip(1).reshape(-1, rows.shape[1])


class Member(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.alone = nn.Sequential(nn.Dropout(FEATURE_DROPOUT), _block(features, 2 * WIDTH, WIDTH))
        self.paired = _block(2 * WIDTH, 2 * WIDTH, WIDTH)
        self.offers = nn.ModuleList(nn.Linear(WIDTH, WIDTH // 4) for _ in range(ROUNDS + 1))
        self.rivals = nn.ModuleList(_block(2 * WIDTH + WIDTH // 2, WIDTH, WIDTH) for _ in range(ROUNDS))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(ROUNDS + 1))
        self.root = _block(WIDTH // 4, WIDTH // 4, 1)
        self.heads = nn.Linear(WIDTH, len(HEADS) + len(EDIT_KINDS) - 1)

    def forward(self, features: Tensor, targets: Tensor, incoming: Tensor) -> Tensor:
        """(readings, HEADS then EDIT_KINDS) logits. `targets` and `incoming` are as in `Inputs`."""
        state = self.alone(features)
        state = self.norms[0](state + self.paired(torch.cat([state, _reversed(state)], 1)))
        for offer, rivals, norm in zip(self.offers, self.rivals, self.norms[1:], strict=False):
            both = torch.cat([state, offer(state)[incoming].max(1).values[targets]], 1)
            state = norm(state + rivals(torch.cat([both, _reversed(both)], 1)))
        heads, root = self.heads(state), self.root(self.offers[-1](state)[incoming].max(1).values)[targets]
        tree = MOST_SCORE * torch.tanh(torch.cat([heads[:, :1], root], 1) / MOST_SCORE)
        mutual = heads[:, 1:4]
        return torch.cat([tree, (mutual + _reversed(mutual)) / 2, heads[:, 4:]], 1)


class LinkScorer(nn.Module):
    """Several members, trained apart and averaged, with the scaling of inputs and outputs built in."""

    mean: Tensor
    deviation: Tensor
    sometimes_missing: Tensor
    calibration: Tensor

    def __init__(self, sample: Tensor, members: int) -> None:
        """`sample` is (readings, features) from the training cases."""
        super().__init__()
        mean, missing = sample.nanmean(0), sample.isnan()
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", (sample - mean).square().nanmean(0).sqrt() + 1e-3)
        counts = missing.sum(0).tolist()
        self.register_buffer("sometimes_missing", torch.tensor([counts.index(n) for n in sorted(set(counts))]))
        self.register_buffer("calibration", torch.ones(len(HEADS) + len(EDIT_KINDS)))
        self.members = nn.ModuleList(Member(len(mean) + len(self.sometimes_missing)) for _ in range(members))

    def start_from(self, folder: Path, names: Sequence[str]) -> None:
        """Takes another scorer's weights, for the features, outputs and members that the two have in common."""
        card = read_card(folder, KIND)
        theirs, ours = safetensors.torch.load(read_model_file(folder, card, WEIGHTS)), self.state_dict()
        known, outputs = card.preprocessing["features"], card.preprocessing.get("outputs", UNLISTED_OUTPUTS)
        there, here = zip(*((at, names.index(name)) for at, name in enumerate(known) if name in names), strict=True)
        rows = [max(0, OUTPUTS.index(name) - 1) for name in outputs if name != "root"]
        for name, tensor in ours.items():
            if name in ("mean", "deviation"):
                tensor[[*here]] = theirs[name][[*there]]
            elif name.endswith("alone.1.0.weight") and name in theirs:
                tensor.zero_()[:, here] = theirs[name][:, there].float()
            elif name.startswith("members") and name in theirs:
                tensor[rows if ".heads." in name else slice(None)] = theirs[name].float()

    def standardised(self, features: Tensor) -> Tensor:
        scaled = ((features - self.mean) / self.deviation).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        missing = features.isnan()
        return torch.cat([torch.where(missing, 0.0, scaled), missing[:, self.sometimes_missing].float()], 1)

    def forward(self, features: Tensor, targets: Tensor, incoming: Tensor) -> Tensor:
        inputs = self.standardised(features)
        return torch.stack([member(inputs, targets, incoming) for member in self.members]).mean(0) * self.calibration
