"""A checked image with every captioned box and its words, and its findings numbered."""

import textwrap
from dataclasses import dataclass

from phototrace.commonsense.results import Check
from phototrace.images import Box, Pixels
from phototrace.images.encode import png_uri
from phototrace.reports.page import render_page
from phototrace.text import printable

LETTERS_ACROSS, LETTERS_DOWN = 58, 40
LINE_HEIGHT = 1.5


@dataclass(frozen=True)
class Label:
    box: Box
    words: str
    finding: bool
    x: float
    y: float


def caption_svg(check: Check, pixels: Pixels) -> str:
    """The boxes lie over the picture, which is left as it is."""
    assert check.width and check.height
    letter = max(check.width / LETTERS_ACROSS, check.height / LETTERS_DOWN)
    labels: list[Label] = []
    for box, (words, finding) in _words_by_box(check).items():
        words = textwrap.shorten(printable(words), max(12, int(check.width / letter * 1.6)))
        x, y = (
            max(0.0, min(box.x, check.width - letter * (0.6 * len(words) + 1))),
            max(0.0, box.y - letter * LINE_HEIGHT),
        )
        while any(abs(other.y - y) < letter * LINE_HEIGHT for other in labels):
            y += letter * LINE_HEIGHT / 4
        labels.append(Label(box, words, finding, x, min(y, check.height - letter * LINE_HEIGHT)))
    return render_page("caption_picture.svg", check=check, address=png_uri(pixels), labels=labels, letter=letter)


def _words_by_box(check: Check) -> dict[Box, tuple[str, bool]]:
    """A box shows its findings, or else its most confident caption."""
    found: dict[Box, list[str]] = {}
    for number, finding in enumerate(check.findings, 1):
        if finding.box:
            found.setdefault(finding.box, []).append(f"{number}. {finding.statement}")
    words = {box: ("  ".join(statements), True) for box, statements in found.items()}
    for region in check.regions:
        if region.box:
            words.setdefault(region.box, (region.caption, False))
    return words
