"""The words that a DenseCap can write."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

END, START, UNKNOWN = range(3)
MARKS = ("<end>", "<start>", "<unknown>")


class Vocabulary:
    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = list(dict.fromkeys((*MARKS, *words)))
        self._numbers = {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    def grown(self, counts: Mapping[str, int], min_count: int) -> Vocabulary:
        """With the words that are common enough. Those that it has keep their numbers."""
        return Vocabulary([*self.words, *sorted(word for word, count in counts.items() if count >= min_count)])

    def encode(self, words: Sequence[str], length: int) -> list[int]:
        """Padded with END."""
        return [self._numbers.get(word, UNKNOWN) for word in words] + [END] * (length - len(words))

    def decode(self, numbers: Iterable[int]) -> str:
        return " ".join(self.words[number] for number in takewhile(lambda number: number != END, numbers))
