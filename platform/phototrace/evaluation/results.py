"""What an evaluation reports: one case under one method, and the summary of many."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from phototrace.evaluation.summary import Summary

Mode = Literal["oracle", "end-to-end"]
"""`oracle` hands a method a case's own images; `end-to-end` makes it find them among distractors first."""

SCORES = ("vo", "eo", "veo", "directed_eo", "directed_veo")


class JudgedNode(BaseModel, frozen=True):
    file: str
    path: str
    verdict: Literal["right", "missed", "false"]
    confidence: float | None = None


class JudgedLink(BaseModel, frozen=True):
    """Points as it was found, or if missed as it truly does. A `reversed` link is right but for its direction."""

    source: str
    target: str
    verdict: Literal["right", "reversed", "missed", "false"]
    edits: tuple[str, ...] = ()
    """The true edits along the link; for a false link, those that truly made the later of its two images."""
    confidence: float | None = None
    turned: bool | None = None
    """Whether the true link points the other way, as a right one may under a method that finds no directions."""

    @property
    def true_ends(self) -> tuple[str, str]:
        return (self.target, self.source) if self.turned or self.verdict == "reversed" else (self.source, self.target)


class CaseDetail(BaseModel, frozen=True):
    nodes: tuple[JudgedNode, ...] = ()
    links: tuple[JudgedLink, ...] = ()

    def has_true_directions(self, directed: bool) -> bool:
        """Not so in what release 0.2.0 stored for a method that finds no directions."""
        return directed or all(link.turned is not None for link in self.links if link.verdict == "right")

    def to_system_json(self, directed: bool) -> dict[str, Any]:
        """The graph that was found, for a NIST submission."""
        nodes = [node for node in self.nodes if node.verdict != "missed"]
        at = {node.file: position for position, node in enumerate(nodes)}
        return {
            "directed": directed,
            "nodes": [{"id": str(at[x.file]), "file": x.file, "nodeConfidenceScore": x.confidence} for x in nodes],
            "links": [
                {"source": at[x.source], "target": at[x.target], "relationshipConfidenceScore": x.confidence}
                for x in self.links
                if x.verdict != "missed"
            ],
        }


class CaseFigures(BaseModel, frozen=True):
    """A failed case scores 0 and has no time. VO is the same with and without direction."""

    case: str
    images: int = 0
    vo: float = 0
    eo: float = 0
    veo: float = 0
    directed_eo: float = 0
    directed_veo: float = 0
    seconds: float | None = None
    descriptor_length: int | None = None
    descriptor_bytes: int | None = None
    error: str | None = None


class EditErrors(BaseModel, frozen=True):
    """How the links with one kind of true edit fared."""

    edit: str
    right: int = 0
    reversed: int = 0
    missed: int = 0
    false: int = 0


class Evaluation(BaseModel, frozen=True):
    """One method on one data set. The summaries are None until a case is done."""

    id: int
    created_at: datetime
    dataset: str
    folder: str
    mode: Mode
    method: str
    model: str | None
    directed: bool
    """Whether the method finds directions. If not, its directed scores are chance."""
    cases: int
    done: int = 0
    failed: int = 0
    vo: Summary | None = None
    eo: Summary | None = None
    veo: Summary | None = None
    directed_eo: Summary | None = None
    directed_veo: Summary | None = None
    seconds: Summary | None = None
    descriptor_length: int | None = None
    descriptor_bytes: int | None = None
    """Of all the cases together."""
    cases_digest: int | None = None
    """The same for two complete runs on the same files and truth."""

    @property
    def complete(self) -> bool:
        return self.done >= self.cases
