"""The language model: an LSTM that reads a region's code and then writes its caption."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.vocabulary import END, START, UNKNOWN


class Language(nn.Module):
    def __init__(self, architecture: Architecture, words: int, code_width: int) -> None:
        super().__init__()
        width = architecture.language_width
        self.region = nn.Sequential(nn.Linear(code_width, width), nn.ReLU())
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.dropout = nn.Dropout(architecture.dropout)
        self.output = nn.Linear(width, words)
        self.region_at_every_word = architecture.region_at_every_word

    def loss(self, codes: Tensor, captions: Tensor) -> Tensor:
        """Cross-entropy a word. `captions` [regions, length] are padded with END, and the first END counts."""
        captions = captions[:, : int((captions != END).sum(1).max())]
        regions = self.region(codes)[:, None]
        before = functional.pad(captions, (1, 0), value=START)
        states, _ = self.lstm(torch.cat([regions, self._inputs(before, regions)], dim=1))
        counted, wanted = before != END, functional.pad(captions, (0, 1), value=END)
        return functional.cross_entropy(self.output(self.dropout(states[:, 1:][counted])).float(), wanted[counted])

    def write(self, codes: Tensor, length: int, openings: Sequence[Sequence[int]] = ()) -> Tensor:
        """The likeliest word each time, after each row's opening if it has one: [regions, at most length]."""
        regions = self.region(codes)[:, None]
        _, state = self.lstm(regions)
        words = torch.full((len(codes), 1), START, device=codes.device)
        while (at := words.shape[1] - 1) < length and not (words == END).any(dim=1).all():
            output, state = self.lstm(self._inputs(words[:, -1:], regions), state)
            scores = self.output(output)
            scores[..., [START, UNKNOWN] + [END] * (at == 0)] = -torch.inf
            words = torch.cat([words, scores.argmax(-1)], dim=1)
            for row, opening in enumerate(openings):
                if at < len(opening):
                    words[row, -1] = opening[at]
        return words[:, 1:]

    def grow(self, words: int) -> None:
        """Makes room for new words, which start out as the unknown word that stood for them."""
        rows = torch.arange(words)
        rows[self.embedding.num_embeddings :] = UNKNOWN
        self.embedding = nn.Embedding.from_pretrained(self.embedding.weight.detach()[rows], freeze=False)
        known = {name: tensor[rows] for name, tensor in self.output.state_dict().items()}
        self.output = nn.Linear(self.output.in_features, words)
        self.output.load_state_dict(known)

    def _inputs(self, words: Tensor, regions: Tensor) -> Tensor:
        return self.embedding(words) + regions if self.region_at_every_word else self.embedding(words)
