"""An investigation for programs to read."""

from typing import Any

from phototrace.investigation.results import Investigation
from phototrace.reports.investigation_words import conclusion


def investigation_json(case: Investigation) -> dict[str, Any]:
    return {
        "file": case.suspect.name,
        "sha256": case.search.sha256,
        "conclusion": conclusion(case),
        "attributions": [one.model_dump(mode="json") for one in case.attributions],
        "inspection": case.inspection.to_dict() if case.inspection else None,
        "collection": case.search.collection,
        "images_searched": case.search.images_searched,
        "matches": case.search.to_dict()["matches"],
        "more": case.search.more,
        "unavailable": [one.model_dump() for one in case.unavailable],
        "graph": case.graph.to_dict() if case.graph else None,
        "case": case.case_id,
        "checks": [one.to_dict() for one in case.checks],
        "not_checked": case.not_checked,
        "versions": case.versions,
        "created_at": case.created_at.isoformat(),
    }
