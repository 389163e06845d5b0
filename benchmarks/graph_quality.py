"""Quality and speed of `auto` beside the keypoint baseline, with failures by kind of edit.

python benchmarks/graph_quality.py CASES...          labelled cases, each with images/ and truth.json
python benchmarks/graph_quality.py --photos PHOTOS   cases made from photos that the scorer has not learnt from
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from phototrace import build_graph
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.provenance.graph import ProvenanceGraph
from phototrace_training.edits.catalogue import kinds_of
from phototrace_training.histories.cases import make_cases
from phototrace_training.histories.stories import STORIES


def timed(case: TrueCase, method: str) -> tuple[ProvenanceGraph, dict[str, float]]:
    start = time.perf_counter()
    graph = build_graph(case.files, method)
    seconds, found = time.perf_counter() - start, NamedGraph.of(graph)
    plain, directed = (
        overlap(found, case.truth, one).eo if case.truth.links else float(not found.links) for one in (False, True)
    )
    return graph, {"seconds": seconds, "EO": plain} | ({"directed EO": directed} if graph.directed else {})


def tally(case: TrueCase, graph: ProvenanceGraph, totals: Counter, by_edit: dict[str, Counter]) -> None:
    found = {(graph.nodes[link.source].file, graph.nodes[link.target].file): link for link in graph.links}
    for ends, link in found.items():
        is_true = ends in case.edits or ends[::-1] in case.edits
        band = "0.9 up" if link.confidence >= 0.9 else "below 0.9"
        totals.update({("links", band): 1, ("claimed", band): link.confidence, ("true", band): is_true})
        totals.update({"links": 1, "false": not is_true, "edits": len(link.edits)})
    for ends, ops in case.edits.items():
        link, right = found.get(ends) or found.get(ends[::-1]), ends in found
        named = right and len(ops) == 1 and bool(kinds_of(ops[0]) & {edit.kind for edit in found[ends].edits})
        sure = link is not None and not link.uncertain
        counts = {"true": 1, "found": link is not None, "right way": right, "named": named}
        by_edit[ops[0] if len(ops) == 1 else "several"].update(counts)
        totals.update(
            counts
            | {"sure": sure, "sure and right": sure and right, "single": len(ops) == 1 and bool(kinds_of(ops[0]))}
        )


def report(folder: Path, methods: list[str]) -> None:
    rows, totals, by_edit = defaultdict(list), Counter(), defaultdict(Counter)
    cases = read_cases(folder)
    for method in methods:
        build_graph(cases[0].files[:2], method)  # Loads the models.
    for case in cases:
        for method in methods:
            graph, figures = timed(case, method)
            rows[method].append(figures)
            if graph.directed:
                tally(case, graph, totals, by_edit)
    print(f"\n{folder.name}: {len(cases)} cases")
    for method, figures in rows.items():
        print(f"  {method}:", ", ".join(f"{name} {mean(row[name] for row in figures):.3f}" for name in figures[0]))
    shares = {
        "links found": ("found", "true"),
        "direction right": ("right way", "found"),
        "sure": ("sure", "found"),
        "right when sure": ("sure and right", "sure"),
        "single edits named": ("named", "single"),
        "edits a link": ("edits", "links"),
        "false links": ("false", "links"),
    } | {
        f"{name} at link confidence {band}": ((name, band), ("links", band))
        for band in ("below 0.9", "0.9 up")
        for name in ("claimed", "true")
    }
    for name, (part, whole) in shares.items():
        print(f"  {name}: {totals[part] / max(1, totals[whole]):.3f} of {totals[whole]}")
    print("  edit: true links, missed, reversed, named")
    for edit, n in sorted(by_edit.items()):
        print(f"  {edit}: {n['true']}, {n['true'] - n['found']}, {n['found'] - n['right way']}, {n['named']:d}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--count", type=int, default=60, help="cases of each story to make from the photos")
    parser.add_argument("--methods", nargs="+", default=["auto", "sift"])
    arguments = parser.parse_args()
    for folder in arguments.cases:
        report(folder, arguments.methods)
    with tempfile.TemporaryDirectory() as scratch:
        for story in STORIES if arguments.photos else ():
            make_cases(arguments.photos, Path(scratch, story), arguments.count, seed=1, story=story)
            report(Path(scratch, story), arguments.methods)


if __name__ == "__main__":
    main()
