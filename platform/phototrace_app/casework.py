"""An analyst's work on a stored case: adding and removing images, sightings, and decisions."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy.orm import Session

from phototrace.errors import InputError, NotFoundError, PhototraceError
from phototrace.images import ImageFile, ImageSources, Skipped, find_images
from phototrace.progress import Progress, silent
from phototrace.provenance import revise
from phototrace.provenance.decisions import Decision
from phototrace.provenance.graph import Node, ProvenanceGraph
from phototrace.provenance.sightings import Sighting
from phototrace.provenance.stand_ins import rejoined
from phototrace_app.cases import Case, build, checked_case_name, load_case, store_graph
from phototrace_app.database import transaction
from phototrace_db import cases as queries
from phototrace_db.image_store import file_content


def add_images(
    case_id: int,
    sources: ImageSources,
    progress: Progress = silent,
    before_storing: Callable[[Sequence[Skipped]], None] = lambda _: None,
) -> Case:
    """Decisions and sightings stay. A file that the case already has under that name costs nothing."""
    given = find_images(sources)
    while True:
        case = load_case(case_id)
        held = {(node.file, node.sha256) for node in case.graph.nodes}
        if not (new := [file for file in given if not _is_held(file, held)]):
            return case
        with transaction() as session:
            files = find_images([*(_stored(session, node) for node in case.graph.nodes), *new])
        graph = build(files, case.graph.method, progress, earlier=case.graph)
        before_storing(graph.skipped)
        if len(graph.skipped) >= len(new):
            raise InputError("nothing was added: " + "; ".join(f"{x.file}: {x.reason}" for x in graph.skipped[:5]))
        with transaction() as session:
            row = queries.get_case(session, case_id, for_update=True)
            if (current := Case.of(row).graph).nodes == case.graph.nodes:  # Or else others changed them meanwhile.
                named = {file.name: file for file in files}
                queries.add_files(session, case_id, {node.sha256: named[node.file] for node in graph.nodes})
                return store_graph(row, revise.with_record_of(current, graph))


def _is_held(file: ImageFile, held: Collection[tuple[str, str]]) -> bool:
    """Also under a name that was numbered to keep it apart, or that was relative to another folder."""
    try:
        sha256, stem = file.sha256(), PurePosixPath(file.name).stem
    except OSError:
        return False
    stems = (PurePosixPath(name).stem for name, content in held if content == sha256)
    return any(one == stem or one.startswith(f"{stem} (") for one in stems)


def remove_images(case_id: int, names: Sequence[str]) -> Case:
    """With the decisions and sightings about them."""
    with transaction() as session:
        graph = Case.of(queries.get_case(session, case_id, for_update=True)).graph
        if len(gone := {find_node(graph, name) for name in names}) == len(graph.nodes):
            raise InputError("that would leave the case with no image; delete the case instead")
        return drop_nodes(session, case_id, gone)


def drop_nodes(session: Session, case_id: int, gone: Collection[int]) -> Case:
    row = queries.get_case(session, case_id, for_update=True)
    before = Case.of(row).graph
    graph = revise.without_images(before, gone)
    if graph.evidence and (orphans := {link.target for link in before.links if link.source in gone} - {*gone}):
        # An orphan's best parent among the rest may never have been compared with it, so it joins as a newcomer.
        files = [_stored(session, node) for node in graph.nodes]
        with suppress(PhototraceError):  # One image may be all that is left, and an erasure must go ahead.
            rebuilt = build(files, graph.method, earlier=revise.without_images(before, {*gone, *orphans}))
            graph = graph if rebuilt.skipped else revise.with_record_of(graph, rebuilt)
    queries.keep_only_files(session, case_id, {node.sha256 for node in graph.nodes})
    return store_graph(row, graph)


def find_node(graph: ProvenanceGraph, name: str | int) -> int:
    """By its position, its name or the end of that, or its SHA-256."""
    if isinstance(name, int):
        return name
    wanted = _comparable(name)
    names = [_comparable(node.file) for node in graph.nodes]
    found = (
        [at for at, node in enumerate(graph.nodes) if name in (node.file, node.sha256)]
        or [at for at, one in enumerate(names) if one == wanted]
        or [at for at, one in enumerate(names) if one.endswith(f"/{wanted}") or wanted.endswith(f"/{one}")]
    )
    if not found:
        raise NotFoundError(f"the case has no image named {name!r}")
    if len(found) > 1:
        raise InputError(f"{name!r} could be any of {', '.join(graph.nodes[at].file for at in found[:5])}")
    return found[0]


def _comparable(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def rename_case(case_id: int, name: str) -> Case:
    with transaction() as session:
        row = queries.get_case(session, case_id, for_update=True)
        row.name = checked_case_name(name)
        return store_graph(row, Case.of(row).graph)


def set_sightings(case_id: int, sightings: Sequence[Sighting]) -> Case:
    """All or none. A field that was not given stays as it is, and an empty one is cleared."""
    with transaction() as session:
        row = queries.get_case(session, case_id, for_update=True)
        graph = Case.of(row).graph
        known, given = {one.file: one for one in graph.sightings}, dict[str, Sighting]()
        for one in sightings:
            file = graph.nodes[find_node(graph, one.file)].file
            if given.setdefault(file, one) != one:
                raise InputError(f"{file} is given twice; keep its first sighting, and put others in its note")
            known[file] = known.get(file, one).model_copy(update=one.model_dump(exclude_unset=True) | {"file": file})
        kept = tuple(one for _, one in sorted(known.items()) if one.address or one.first_seen or one.note)
        return store_graph(row, graph.model_copy(update={"sightings": kept}))


def decide(case_id: int, source: str | int, target: str | int, **ruling: Any) -> Case:
    """Keep a decision on two images, and solve the graph again under it. `ruling` is the rest of a `Decision`.

    `reverse` turns the link between them round, whichever is named first.
    """
    with transaction() as session:
        row = queries.get_case(session, case_id, for_update=True)
        before = Case.of(row).graph
        ends = find_node(before, source), find_node(before, target)
        if ruling.get("verdict") == "reverse":
            ends = _turned(before, ends)
        decision = revise.recorded(before, Decision(source=ends[0], target=ends[1], **ruling))
        after = revise.with_decisions(before, [*before.decisions, decision])
        return store_graph(row, rejoined(before, after, partial(_stored, session)))


def _turned(graph: ProvenanceGraph, ends: tuple[int, int]) -> tuple[int, int]:
    for link in graph.links:
        if {*link.ends} == {*ends}:
            return link.target, link.source
    raise InputError("the graph has no link between those two images to reverse")


def undo_decision(case_id: int) -> Case:
    """Take back the latest decision, if there is one."""
    with transaction() as session:
        row = queries.get_case(session, case_id, for_update=True)
        case = Case.of(row)
        return store_graph(row, revise.with_decisions(case.graph, case.decisions[:-1])) if case.decisions else case


def _stored(session: Session, node: Node) -> ImageFile:
    return ImageFile(node.file, file_content(session, node.sha256))
