"""The parents that files claim, matched to the files at hand. They are shown beside the links and never change them."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import cv2
import networkx as nx
import numpy as np
from pydantic import BaseModel

from phototrace.images import ImageFile, Photo, try_load_photo
from phototrace.images.claims.credentials import Ingredient, Manifest, read_credentials
from phototrace.images.claims.tags import read_xmp
from phototrace.images.formats import read_image
from phototrace.provenance.links import Link

type Relationship = Literal["parent", "component"]

GRID = (32, 32)
THUMBNAIL_SIDE = 256
MEAN_ERROR, WORST_ERROR, SHAPE_ERROR = 4, 24, 0.03
NAMED_SOURCES: dict[Relationship, str] = {
    "parent": r"DerivedFrom\.(instance|document)ID",
    "component": r"Ingredients\[\d+\]\.(instance|document)ID|DocumentAncestors(\[\d+\])?",
}
VERDICTS = {
    "agrees": "The pixels agree.",
    "disagrees": "The pixels disagree: they put the two in another order, or on separate branches.",
    "unconfirmed": "The pixels neither confirm nor rule it out.",
}


class ClaimedLink(BaseModel, frozen=True):
    """The target says that it was made from the source. Both are positions in the graph's nodes."""

    source: int
    target: int
    relationship: Relationship
    basis: str
    """Where it says so, and how the source was recognised."""

    def agreement(self, links: Sequence[Link]) -> Literal["agrees", "disagrees", "unconfirmed"]:
        history, versions = nx.DiGraph(), nx.Graph()
        for graph in (history, versions):
            graph.add_nodes_from((self.source, self.target))
        for link in links:
            history.add_edge(*link.ends)
            if link.kind == "copy" or link.direction_confidence is None:
                history.add_edge(link.target, link.source)
            if link.kind != "donor":
                versions.add_edge(*link.ends)
        if nx.has_path(history, self.source, self.target):
            return "agrees"
        opposed = nx.has_path(history, self.target, self.source) or nx.has_path(versions, self.source, self.target)
        return "disagrees" if opposed else "unconfirmed"

    def sentence(self, names: Sequence[str], links: Sequence[Link]) -> str:
        how = "to have been made from" if self.relationship == "parent" else "to include"
        claim = f"{names[self.target]} claims {how} {names[self.source]} ({self.basis})."
        return f"{claim} {VERDICTS[self.agreement(links)]}"


def find_claimed(photos: Sequence[Photo]) -> tuple[ClaimedLink, ...]:
    """One claim for each pair, by credentials if it can be. A file's name is never used."""
    case, found = _Claimants(photos), dict[tuple[int, int], ClaimedLink]()
    for at, credentials in enumerate(case.credentials):
        for one in (*case.by_credentials(at, credentials), *case.by_document_ids(at)):
            found.setdefault((one.source, one.target), one)
    return tuple(found[ends] for ends in sorted(found))


class _Claimants:
    def __init__(self, photos: Sequence[Photo]) -> None:
        self.photos = photos
        self.credentials = [read_credentials(photo.source) for photo in photos]
        self.named, self.owners = list[dict[str, Relationship]](), defaultdict[str, list[int]](list)
        for at, photo in enumerate(photos):
            xmp = read_image(photo.source, lambda image, _: read_xmp(image))
            self.named.append(_named_sources(xmp))
            for own in {xmp[name] for name in ("InstanceID", "DocumentID") if name in xmp}:
                self.owners[own].append(at)

    def by_credentials(self, target: int, manifest: Manifest, within: Relationship = "parent") -> Iterator[ClaimedLink]:
        """Where an ingredient is absent, its own ingredients stand in."""
        credentials = "broken " * (self.credentials[target].state == "broken") + "Content Credentials"
        for ingredient in manifest.ingredients:
            relationship = within if ingredient.relationship == "parentOf" else "component"
            for how, recognise in (("hash", self._by_hash), ("thumbnail", self._by_thumbnail)):
                if (source := recognise(ingredient)) not in (None, target):
                    basis = f"{credentials}, matched by {how}"
                    yield ClaimedLink(source=source, target=target, relationship=relationship, basis=basis)
                    break
            else:
                yield from self.by_credentials(target, ingredient, relationship)

    def by_document_ids(self, target: int) -> Iterator[ClaimedLink]:
        """Editors copy an id into whatever they save, so it must point at one file that does not itself cite it."""
        for name, relationship in self.named[target].items():
            sources = {self.photos[at].sha256: at for at in self.owners.get(name, ()) if name not in self.named[at]}
            if len(sources) == 1:
                [source] = sources.values()
                yield ClaimedLink(source=source, target=target, relationship=relationship, basis="its XMP document ids")

    def _by_hash(self, ingredient: Ingredient) -> int | None:
        """Intact credentials hold the hash of their file's content."""
        for at, (photo, own) in enumerate(zip(self.photos, self.credentials, strict=True)):
            same_manifest = own.state == "intact" and own.id == ingredient.id
            if same_manifest or base64.b64encode(bytes.fromhex(photo.sha256)).decode() == ingredient.hash:
                return at
        return None

    def _by_thumbnail(self, ingredient: Ingredient) -> int | None:
        """The closest file that shows the same, and has no credentials that say it is something else."""
        shown = try_load_photo(ImageFile("thumbnail", ingredient.thumbnail or b""), THUMBNAIL_SIDE)
        if not isinstance(shown, Photo) or not shown.has_detail:
            return None
        errors, wanted = {}, _cells(shown)
        for at, photo in enumerate(self.photos):
            same_shape = abs(photo.width * shown.height / (photo.height * shown.width) - 1) < SHAPE_ERROR
            if same_shape and self.credentials[at].id in (None, ingredient.id):
                error = cv2.absdiff(self._cells[at], wanted)
                if error.mean() < MEAN_ERROR and error.max() < WORST_ERROR:
                    errors[at] = error.mean()
        return min(errors, key=errors.__getitem__, default=None)

    @cached_property
    def _cells(self) -> list[np.ndarray]:
        return [_cells(photo) for photo in self.photos]


def _named_sources(xmp: dict[str, str]) -> dict[str, Relationship]:
    kinds = reversed(NAMED_SOURCES.items())
    return {value: kind for kind, names in kinds for name, value in xmp.items() if re.fullmatch(names, name)}


def _cells(photo: Photo) -> np.ndarray:
    return cv2.resize(photo.pixels, GRID, interpolation=cv2.INTER_AREA)
