"""Erasing images, with all that was derived from them."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from phototrace.errors import InputError
from phototrace.images import find_images
from phototrace.retrieval.entries import HashedFile
from phototrace.text import counted
from phototrace_app.archive.search_model import current_model
from phototrace_app.cases import Case
from phototrace_app.casework import drop_nodes
from phototrace_app.database import transaction
from phototrace_db import cases, collections, erasure

SHA256 = "[0-9a-fA-F]{64}"


class HeldImage(BaseModel, frozen=True):
    sha256: str
    places: list[str]
    """Where it is held, or was."""
    outcomes: list[str] = []
    """Once it is erased, what became of each case that held it."""


def hashes_of(names: Iterable[str]) -> dict[str, str]:
    """A name for each image meant by these files, folders or hashes."""
    named = {}
    for name in names:
        if re.fullmatch(SHA256, name) and not Path(name).exists():
            named[name.lower()] = name
        elif not Path(name).exists():
            raise InputError(f"{name} is neither a file nor a SHA-256")
        else:
            named |= {file.sha256(): file.name for file in find_images(name)}
    return named


def find_image(sha256: str) -> HeldImage:
    with transaction() as session:
        places = [f"case {case} ({name})" for case, name in cases.cases_holding(session, sha256)]
        for collection, locations in collections.files_of(session, sha256).items():
            places += [f"collection {collection}, as {HashedFile.name_at(location)}" for location in locations]
        places += [f"{kind} {name}" for kind, names in erasure.mentions(session, sha256).items() for name in names]
    return HeldImage(sha256=sha256, places=places)


def forget_image(sha256: str) -> HeldImage:
    """All or nothing. Files on disk are not touched."""
    held, model, outcomes = find_image(sha256), current_model(), []
    with transaction() as session:
        for case_id, _ in cases.cases_holding(session, sha256):
            before = Case.of(cases.get_case(session, case_id, for_update=True))
            gone = {at for at, node in enumerate(before.graph.nodes) if node.sha256 == sha256}
            if len(gone) == len(before.graph.nodes):
                cases.delete_cases(session, cases.CaseRow.id == case_id)
                outcomes.append(f"case {case_id} held nothing else, and was deleted")
            else:
                outcomes.append(_outcome(before, drop_nodes(session, case_id, gone)))
        for collection, locations in collections.files_of(session, sha256).items():
            collections.CollectionWriter(session, collection, model).remove_files(locations)
        erasure.erase_mentions(session, sha256)
    return held.model_copy(update={"outcomes": outcomes})


def _outcome(before: Case, after: Case) -> str:
    left = f"{counted(len(after.graph.nodes), 'image')} and {counted(len(after.graph.links), 'link')}"
    lost = len(before.decisions) - len(after.decisions)
    return (
        f"case {after.id} was solved again, and has {left}"
        + f"; {counted(lost, 'decision')} went with the image" * bool(lost)
    )
