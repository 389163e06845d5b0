"""Normal and Abnormal Rules, as they are shown."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel

from phototrace.images.photo import Skipped

Kind = Literal["normal", "abnormal"]
Origin = Literal["starter", "import", "hand"]
DEFAULT_SET = "default"


class Entry(NamedTuple):
    """A standardised rule on its way into or out of a rule set."""

    text: str
    kind: Kind
    outline: str
    count: int = 1  # type: ignore[assignment]
    credit: str = ""
    """Where it first came from, if it was exported and imported since."""


class Rule(BaseModel, frozen=True):
    text: str
    kind: Kind
    count: int
    sources: list[str]


class Match(NamedTuple):
    """How often a standardised caption stands in NR and in AR."""

    text: str
    normal: int
    abnormal: int


class Conflict(BaseModel, frozen=True):
    abnormal: Rule
    normal: Rule


class RuleSet(BaseModel, frozen=True):
    name: str
    version: int
    normal: int
    abnormal: int
    updated_at: datetime


class Source(BaseModel, frozen=True):
    name: str
    credit: str
    rules: int


class Built(BaseModel, frozen=True):
    source: str
    read: int
    rules: int
    version: int
    changed: bool
    """False where the set already held exactly these rules."""
    skipped: list[Skipped] = []
