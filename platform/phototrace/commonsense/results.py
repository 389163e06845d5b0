"""What a check is asked, and what it answers."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from phototrace.captioning.captioner import Region
from phototrace.commonsense.rules import DEFAULT_SET, Rule
from phototrace.images.box import Box
from phototrace.images.photo import Skipped

Mode = Literal["default", "paper"]
PAPER_K = 3
CAVEAT = (
    "A flag means that the content is unusual, not that the image is forged. "
    "A plausible forgery passes, so no flag is no proof that an image is genuine."
)


class CheckOptions(BaseModel, frozen=True, extra="forbid"):
    mode: Mode = "default"
    k: int | None = Field(default=None, ge=1)
    """How many of the most confident captions are judged. Left out: all of them, or three in the paper's mode."""
    normal_only: bool = False
    rules_only: bool = False
    """Leaves out all evidence but the rules', so that captions given as text need no language model."""
    false_alarm_rate: float = Field(default=0.05, gt=0, lt=1)
    rule_set: str = DEFAULT_SET


class Described(BaseModel, frozen=True):
    """An image's captions. Those that came as text have no hash, size or captioner."""

    file: str
    regions: list[Region]
    sha256: str | None = None
    width: int | None = None
    height: int | None = None
    captioner: str | None = None
    notes: list[str] = []


class Finding(BaseModel, frozen=True):
    box: Box | None
    caption: str
    statement: str
    """What was judged, as a rule would say it. Marking the finding normal or abnormal makes this a rule."""
    outline: str
    reason: Literal["abnormal_rule", "unusual", "looks_pasted", "no_normal_rule"]
    explanation: str
    score: float
    contributions: dict[str, float] = {}
    """The weight that each kind of evidence gave: `rules`, `size`, `misfit`, `pasted`, `strange` and `doubt`."""
    rule: Rule | None = None
    """The Abnormal Rule that it breaks."""
    nearest: list[Rule] = []
    """The Normal Rules most like it."""


class Verdict(BaseModel, frozen=True):
    score: float
    """From 0 to 1, higher is odder. In the default mode it is the share of genuine photos that are less odd."""
    flagged: bool
    findings: list[Finding]
    cleared_by: list[Rule] = []
    """Normal Rules added by hand, each of which has cleared what would have been a finding."""


class Check(Described, Verdict, frozen=True):
    format: int = 1
    id: int | None = None
    created_at: datetime | None = None
    options: CheckOptions
    rules_version: int
    calibration: str | None = None

    @property
    def verdict(self) -> str:
        return "unusual" if self.flagged else "nothing unusual found"

    def to_dict(self) -> dict[str, Any]:
        first = dict.fromkeys(("file", "score", "flagged", "findings"))
        return first | self.model_dump(mode="json")


class CheckSummary(BaseModel, frozen=True):
    id: int
    created_at: datetime
    file: str
    sha256: str | None
    score: float
    flagged: bool


def result_line(result: Check | Skipped) -> dict[str, Any]:
    """A file that could not be judged has no score, and is neither flagged nor passed."""
    if isinstance(result, Check):
        return result.to_dict()
    return {"file": result.file, "score": None, "flagged": None, "findings": [], "skipped": result.reason}
