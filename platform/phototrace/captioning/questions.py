"""What the caption writer is asked, and how its answers become captions."""

import re
from dataclasses import dataclass

LOOSE_END = re.compile(
    r"(,|\s+(a|an|the|and|or|with|in|on|of|at|to|by|for|from|over|into|while|as|is|are|that|which|who|its|his|her))+$"
)


@dataclass(frozen=True)
class Question:
    prompt: str
    opening: str
    """The answer's first words, which keep a small model from chatting."""
    max_tokens: int

    def caption(self, answer: str) -> str:
        """An answer that ran out of tokens loses its dangling words."""
        return LOOSE_END.sub("", self.opening.lower().removeprefix("there is ") + answer)


ABOUT_THE_SCENE = (
    Question("Describe this image in one short sentence.", "A", 22),
    Question("What is out of place in this image?", "There is a", 12),
    Question("Describe only the background scenery.", "The background is", 9),
)


def about_an_object(opening: str, name: str) -> Question:
    """Left to name a box by itself, a small writer calls a raccoon a dog."""
    return Question(f"Where is the {name}?", f"{opening.capitalize()} is", 8)
