"""All that was learned about one suspect image."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import networkx as nx

from phototrace import __version__
from phototrace.commonsense.results import Check
from phototrace.images import ImageFile, Skipped
from phototrace.investigation.attribution import Attribution
from phototrace.investigation.inspection import Inspection
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.retrieval.results import SearchResult


@dataclass(frozen=True)
class Investigation:
    created_at: datetime
    search: SearchResult
    files: tuple[ImageFile, ...] = field(repr=False)
    """The suspect first, then the matches that could be read, under the short names that the graph uses."""
    unavailable: tuple[Skipped, ...]
    """Matches whose files could not be read."""
    graph: ProvenanceGraph | None = None
    """None where the suspect stands alone."""
    case_id: int | None = None
    checks: tuple[Check, ...] = ()
    not_checked: str | None = None
    """Why the common-sense check did not run, or did not cover every local change."""
    attributions: tuple[Attribution, ...] = ()
    inspection: Inspection | None = None
    """What the suspect shows and claims by itself."""

    @property
    def suspect(self) -> ImageFile:
        return self.files[0]

    @cached_property
    def suspect_node(self) -> int:
        """A copy hangs from its twin, which carries the history."""
        assert self.graph
        node = [node.file for node in self.graph.nodes].index(self.suspect.name)
        return next((link.source for link in self.graph.links if link.target == node and link.kind == "copy"), node)

    @cached_property
    def history(self) -> list[Link]:
        """The edits that led from the earliest version found to the suspect."""
        if self.graph is None:
            return []
        tree, suspect = self.graph.to_networkx(donors=False), self.suspect_node
        earliest = next(family.earliest for family in self.graph.families if suspect in family.members)
        path = [] if earliest is None else nx.shortest_path(tree, earliest, suspect)
        return [tree.edges[step]["link"] for step in nx.utils.pairwise(path)]

    @cached_property
    def pastes(self) -> list[Link]:
        """The pastes into the suspect and into the versions that it was made from."""
        if self.graph is None:
            return []
        line = {self.suspect_node, *(link.source for link in self.history)}
        return [link for link in self.graph.links if link.is_paste and link.target in line]

    @property
    def versions(self) -> dict[str, str]:
        """Everything that the result depends on, apart from the images."""
        graph, check = self.graph, self.checks[0] if self.checks else None
        named = {
            "phototrace": __version__,
            "search model": self.search.model,
            "embedding model": graph and graph.model,
            "link scorer": graph and graph.evidence and graph.evidence.scorer,
            "captioner": check and check.captioner,
            "rules": check and f"{check.options.rule_set}, version {check.rules_version}",
            "calibration": check and check.calibration,
        }
        return {name: str(value) for name, value in named.items() if value}
