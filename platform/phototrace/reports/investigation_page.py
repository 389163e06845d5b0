"""An investigation's report: one HTML file, with the conclusion first and then the evidence."""

import cv2

from phototrace.images import Box, ImageFile, load_photo
from phototrace.images.encode import thumbnail_uri, to_jpeg
from phototrace.investigation.attribution import Attribution
from phototrace.investigation.results import Investigation
from phototrace.reports.check_page import check_context
from phototrace.reports.graph_page import graph_context
from phototrace.reports.inspection_page import inspection_context
from phototrace.reports.investigation_words import CAVEAT, MOST_TOLD, RELATIONS, attribution_sentence, conclusion
from phototrace.reports.link_views import OUTLINE
from phototrace.reports.names import short_names
from phototrace.reports.page import render_page

PICTURE_SIDE = 640


def investigation_page(case: Investigation, paths: bool = False) -> str:
    """A report is sent on, so it names matches without their folders unless `paths` is set."""
    files = {file.name: file for file in case.files}
    previews = {str(one.sha256): to_jpeg(load_photo(files[one.file], PICTURE_SIDE).pixels) for one in case.checks}
    parts = (graph_context(case.graph, case.files, paths) if case.graph else {}) | check_context(case.checks, previews)
    return render_page(
        "investigation.html",
        **parts,
        case=case,
        sentences=conclusion(case),
        inspected=inspection_context(case.inspection) if case.inspection else None,
        names={} if paths else short_names([match.file for match in case.search.matches]),
        case_caveat=CAVEAT,
        relations=RELATIONS,
        origins=[*_origins(case, files), (f"The suspect: {case.suspect.name}", _picture(case.suspect))],
        traced=[(one, attribution_sentence(one), _story(case, one, files)) for one in case.attributions],
    )


def _origins(case: Investigation, files: dict[str, ImageFile]) -> list[tuple[str, str]]:
    """Pictures with captions: the earliest version, and the photos that were pasted in since."""
    names = [node.file for node in case.graph.nodes] if case.graph else []
    doubt = ", at a guess" * any(link.uncertain for link in case.history)
    shown: list[tuple[str, str, Box | None]]
    shown = [("Earliest version found" + doubt, names[link.source], None) for link in case.history[:1]]
    shown += [("Source of a pasted piece", names[link.source], link.source_region) for link in case.pastes[:MOST_TOLD]]
    return [(f"{role}: {name}", _picture(files[name], region)) for role, name, region in shown]


def _story(case: Investigation, one: Attribution, files: dict[str, ImageFile]) -> list[tuple[str, str]]:
    """Pictures with captions: the version before, the donor, and the result."""
    assert case.graph
    names = [node.file for node in case.graph.nodes]
    links = {names[link.source]: link for link in case.graph.links if names[link.target] == one.file}
    sources = [(role, name) for role, name in (("Before", one.before), ("Donor", one.donor)) if name]
    pictures = [(f"{role}: {name}", _picture(files[name], links[name].source_region)) for role, name in sources]
    return [*pictures, (f"After: {one.file}", _picture(files[one.file], one.region))]


def _picture(file: ImageFile, region: Box | None = None) -> str:
    photo = load_photo(file, PICTURE_SIDE)
    pixels = photo.pixels.copy()
    if region:
        corners = [round(value / photo.scale) for value in region.corners]
        cv2.rectangle(pixels, corners[:2], corners[2:], OUTLINE, 2)
    return thumbnail_uri(pixels, PICTURE_SIDE)
