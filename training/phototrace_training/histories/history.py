"""One case as it grows: its versions, and the true links between them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np

from phototrace.images import Pixels
from phototrace.outputs import write_output
from phototrace_training.edits import geometry_edits
from phototrace_training.edits.catalogue import DONOR, OPERATIONS
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.edits.saving import Saved, save, save_carefully


@dataclass(eq=False)
class Version:
    saved: Saved
    pixels: Pixels
    objects: np.ndarray | None = None
    """Each pixel's object, where that is known."""
    origin: Version | None = None
    """The shot that it descends from, unless it is one."""
    scene: object = None
    """Shared by separate shots of one scene."""

    @property
    def material(self) -> Material:
        return Material(
            self.pixels, np.zeros(self.pixels.shape[:2], np.uint8) if self.objects is None else self.objects
        )


class History:
    def __init__(self, chance: Chance) -> None:
        self.chance = chance
        self.careful = False
        self.versions: list[Version] = []
        self.links: list[tuple[Version, Version, str]] = []

    def add(self, pixels: Pixels, rough: bool = False) -> Version:
        saved = save_carefully(pixels) if self.careful and not rough else save(pixels, self.chance, rough=rough)
        self.versions.append(Version(saved, saved.pixels()))
        return self.versions[-1]

    def shot(self, photo: Material) -> Version:
        version = self.add(photo.pixels)
        version.objects = photo.objects
        return version

    def derive(self, parent: Version, pixels: Pixels, done: list[str], more: list[str]) -> Version:
        """A child of `parent`: `pixels` after the edits `done`, edited further by `more`."""
        for position, name in enumerate(more):
            if (position or done) and self.chance.happens(0.25):  # A version that was saved and then lost.
                pixels = save(pixels, self.chance, lossy=True).pixels()
            pixels = OPERATIONS[name].apply(pixels, self.chance)
        unchanged = pixels.shape == parent.pixels.shape and bool((pixels == parent.pixels).all())
        child = self.add(pixels, rough=unchanged or "resave" in more)
        child.origin, child.scene = parent.origin or parent, parent.scene
        self.links.append((parent, child, "resave" if unchanged else "+".join(done + more)))
        return child

    def pick_edits(self, count: int) -> list[str]:
        names = (self.chance.weighted({name: op.weight for name, op in OPERATIONS.items()}) for _ in range(count))
        return list(dict.fromkeys(names))

    def edit(self, parent: Version) -> Version:
        return self.derive(parent, parent.pixels, [], self.pick_edits(self.chance.weighted({1: 68, 2: 24, 3: 8})))

    def credit(self, donor: Version, composite: Version) -> None:
        if not any(source is donor and target is composite for source, target, _ in self.links):
            self.links.append((donor, composite, DONOR))

    def forget(self, version: Version) -> None:
        self.versions.remove(version)
        self.links = [link for link in self.links if version not in link[:2]]

    def republish(self, share: float, resized: float) -> None:
        """Each file is met only as a site saved it again, which hides what size and quality said about order."""
        reduced = self.chance.uniform(0.7, 0.95) if self.chance.happens(resized) else 1
        for version in self.versions:
            if self.chance.happens(share):
                pixels = version.pixels
                if reduced < 1:
                    pixels = geometry_edits.resize(pixels, self.chance, reduced)
                if self.chance.happens(resized):
                    pixels = geometry_edits.resize(pixels, self.chance, self.chance.uniform(0.55, 1))
                version.saved = save(pixels, self.chance, lossy=True)

    def reverse(self) -> None:
        """Turns a chain end for end: the same pictures, as a tool that leaves no trace would have made them."""
        self.links = [(child, parent, op) for parent, child, op in self.links]

    def _related(self, order: list[Version]) -> Iterator[dict[str, object]]:
        edits = nx.Graph([(a, b) for a, b, op in self.links if op != DONOR])
        edits.add_nodes_from(order)
        for (i, a), (j, b) in combinations(enumerate(order), 2):
            if (a.origin or a) is (b.origin or b):
                if not nx.has_path(edits, a, b):
                    yield {"nodes": [i, j], "relation": "common source"}
            elif a.scene is not None and a.scene is b.scene:
                yield {"nodes": [i, j], "relation": "same scene"}

    def write(self, folder: Path) -> None:
        """truth.json comes last, so a case that has it is whole. Names are random and say nothing of order."""
        (folder / "images").mkdir(parents=True, exist_ok=True)
        names = {version: f"{self.chance.getrandbits(48):012x}.{version.saved.suffix}" for version in self.versions}
        order = sorted(self.versions, key=names.__getitem__)
        for version in order:
            (folder / "images" / names[version]).write_bytes(version.saved.content)
        truth = {
            "directed": True,
            "nodes": [{"id": Path(names[version]).stem, "file": names[version]} for version in order],
            "links": [{"source": order.index(a), "target": order.index(b), "op": op} for a, b, op in self.links],
            "related": list(self._related(order)),
        }
        write_output(folder / "truth.json", json.dumps(truth, indent=1))
