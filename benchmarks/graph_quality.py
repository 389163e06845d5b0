"""Quality and speed of `auto` beside the keypoint baseline, with failures by kind of edit.

python benchmarks/graph_quality.py CASES...          labelled cases, each with images/ and truth.json
python benchmarks/graph_quality.py --photos PHOTOS   cases made from photos that the scorer has not learnt from
"""

import argparse
import random
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from phototrace import build_graph
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.images import ImageFile
from phototrace.provenance.graph import ProvenanceGraph

SHARES = {
    "EO": "cases",
    "directed EO": "cases",
    "misled": "cases",
    "sure": "found",
    "right when sure": "sure",
    "seconds": "cases",
}


class Figures:
    """`misled` is the share of cases with a false link, or a reversed one, claimed at 0.9 or more."""

    def __init__(self) -> None:
        self.totals, self.by_edit = Counter(), defaultdict(Counter)

    def add(self, case: TrueCase, graph: ProvenanceGraph, seconds: float = 0) -> None:
        links = {(graph.nodes[link.source].file, graph.nodes[link.target].file): link for link in graph.links}
        found = {ends: link for ends, link in links.items() if ends in case.edits or ends[::-1] in case.edits}
        sure = [ends for ends, link in found.items() if not link.uncertain]
        wrong = any(link.sure_to_exist for ends, link in links.items() if ends not in found)
        for name, directed in (("EO", False), ("directed EO", True)):
            self.totals[name] += overlap(NamedGraph.of(graph), case.truth, directed).eo if case.edits else not links
        right = sum(ends in case.edits for ends in sure)
        self.totals.update({"cases": 1, "seconds": seconds, "found": len(found), "sure": len(sure)})
        self.totals.update({"right when sure": right, "misled": wrong or right < len(sure)})
        for ends, ops in case.edits.items():
            outcome = "right" if ends in links else "reversed" if ends[::-1] in links else "missed"
            self.by_edit[ops[0] if len(ops) == 1 else "several"][outcome] += 1

    def __str__(self) -> str:
        shares = {name: self.totals[name] / max(1, self.totals[whole]) for name, whole in SHARES.items()}
        return ", ".join(f"{name} {share:.3f}" for name, share in shares.items())


def with_strangers(case: TrueCase, photos: Path | None) -> TrueCase:
    """Two unrelated photos, so that linking everything does not pay."""
    strangers = random.Random(case.name).sample(sorted(photos.iterdir()), 2) if photos else []
    return replace(case, files=(*case.files, *(ImageFile(path.name, path) for path in strangers)))


def report(folder: Path, methods: list[str], strangers: Path | None) -> None:
    cases, figures = [with_strangers(case, strangers) for case in read_cases(folder)], defaultdict(Figures)
    for method in methods:
        build_graph(cases[0].files, method)  # Loads the models.
    for case in cases:
        for method in methods:
            start = time.perf_counter()
            graph = build_graph(case.files, method)
            figures[method].add(case, graph, time.perf_counter() - start)
    print(f"\n{folder.name}: {len(cases)} cases")
    for method in methods:
        print(f"  {method}: {figures[method]}")
    for edit, outcomes in sorted(figures[methods[0]].by_edit.items()):
        print(f"    {edit}: {dict(outcomes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument("--strangers", type=Path, help="unrelated photos, of which each case is given two")
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--count", type=int, default=60, help="cases of each story to make from the photos")
    parser.add_argument("--methods", nargs="+", default=["auto", "sift"])
    arguments = parser.parse_args()
    for folder in arguments.cases:
        report(folder, arguments.methods, arguments.strangers)
    if arguments.photos:
        from phototrace_training.histories.cases import make_cases
        from phototrace_training.histories.stories import STORIES

        with tempfile.TemporaryDirectory() as scratch:
            for story in STORIES:
                make_cases(arguments.photos, Path(scratch, story), arguments.count, seed=1, story=story)
                report(Path(scratch, story), arguments.methods, arguments.strangers)


if __name__ == "__main__":
    main()
