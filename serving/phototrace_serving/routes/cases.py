"""Stored cases, and an analyst's work on them. A change to the graph answers with the case as it then is."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, File, Query, Response, UploadFile
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from phototrace.images import ImageFile
from phototrace.provenance.decisions import Note, Ruling
from phototrace.provenance.sightings import Sighting, read_sightings
from phototrace.reports.link_table import links_csv
from phototrace_app import cases, casework
from phototrace_db.cases import CaseSummary
from phototrace_serving.routes.common import REPORT, SANDBOXED, Id, Limit, Words, json_answer

CASE: dict[str, Any] = {"response_model": dict[str, Any]}

router = APIRouter(prefix="/v1/cases", tags=["cases"])


class NewDecision(BaseModel, extra="forbid"):
    """An image is given by its position in `nodes`, its name or its SHA-256."""

    source: int | str
    target: int | str
    verdict: Ruling
    kind: Literal["edit", "donor"] | None = None
    note: Note = ""


@router.get("")
def list_cases(limit: Limit = 50, name: Words = "") -> list[CaseSummary]:
    """Newest first. `name` is any part of a name, whatever its case and accents."""
    return cases.list_cases(limit, name)


@router.get("/{case}", **CASE)
def read_case(case: Id) -> Response:
    """The graph, with its `decisions` and `timeline`."""
    return json_answer(cases.load_case(case).to_dict())


@router.get("/{case}/report", **REPORT)
def read_case_report(case: Id) -> Response:
    return HTMLResponse(cases.case_report(case), headers=SANDBOXED)


@router.get("/{case}/links.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def read_links(case: Id) -> Response:
    return Response(links_csv(cases.load_case(case).graph), media_type="text/csv")


@router.patch("/{case}", status_code=204)
def rename_case(case: Id, name: Annotated[str, Body(embed=True)]) -> None:
    casework.rename_case(case, name)


@router.delete("/{case}", status_code=204)
def delete_case(case: Id) -> None:
    """Deletes the case and the stored copies of its images."""
    cases.delete_case(case)


@router.delete("/{case}/images", **CASE)
def remove_images(case: Id, file: Annotated[list[str], Query(min_length=1)]) -> Response:
    """With the decisions and sightings about them."""
    return json_answer(casework.remove_images(case, file).to_dict())


@router.post("/{case}/sightings", **CASE)
def set_sightings(case: Id, sightings: list[Sighting]) -> Response:
    """A field that is left out stays as it is, and an empty one is cleared."""
    return json_answer(casework.set_sightings(case, sightings).to_dict())


@router.post("/{case}/sightings.csv", **CASE)
def read_sightings_table(case: Id, file: Annotated[UploadFile, File()]) -> Response:
    """From a CSV file with the columns file, and any of address, first seen and note."""
    return set_sightings(case, read_sightings(ImageFile("the table", file.file.read())))


@router.post("/{case}/decisions", **CASE)
def decide(case: Id, decision: NewDecision) -> Response:
    """`order` makes it binding that `source` is the earlier."""
    return json_answer(casework.decide(case, **decision.model_dump()).to_dict())


@router.delete("/{case}/decisions/last", **CASE)
def undo_decision(case: Id) -> Response:
    return json_answer(casework.undo_decision(case).to_dict())
