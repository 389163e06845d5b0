"""A graph's links as a table."""

from typing import Any

from phototrace.provenance.graph import ProvenanceGraph
from phototrace.tables import spreadsheet_file

COLUMNS = ("Source", "Target", "Kind", "Confidence", "Direction", "Confirmed", "Decided", "Edits")


def link_rows(graph: ProvenanceGraph) -> list[dict[str, Any]]:
    rows = (
        (
            *(graph.nodes[end].file for end in link.ends),
            *(link.kind, link.confidence, link.direction_confidence, link.confirmed, link.decided),
            "; ".join(map(str, link.edits)),
        )
        for link in graph.links
    )
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def links_csv(graph: ProvenanceGraph) -> bytes:
    return spreadsheet_file(COLUMNS, (list(row.values()) for row in link_rows(graph)))
