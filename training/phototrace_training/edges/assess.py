"""How good a scorer's graphs are, from cached comparisons and with no images."""

from collections.abc import Sequence
from statistics import mean

import torch

from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.provenance.links import Link
from phototrace.provenance.scoring.candidates import evidence_of
from phototrace.provenance.scoring.scorer import Inputs, Scores
from phototrace.provenance.solving.solve import solve
from phototrace_training.edges.examples import ComparedCase
from phototrace_training.edges.loss import Batch, loss
from phototrace_training.edges.network import LinkScorer


def assess(scorer: LinkScorer, examples: Sequence[ComparedCase], names: Sequence[str]) -> dict[str, float]:
    """Mean edge overlap, plain and directed; and the loss a case, which shows smaller differences."""
    graphs = [(_named([link.ends for link in find_links(scorer, one, names)]), _named(one.links)) for one in examples]
    overlaps = {
        name: round(
            mean(overlap(found, true, directed).eo if true.links or found.links else 1 for found, true in graphs), 4
        )
        for name, directed in (("eo", False), ("directed_eo", True))
    }
    batch = Batch.of(examples, names)
    with torch.no_grad():
        return overlaps | {"loss": round(float(loss(scorer(*batch.inputs), batch)) / len(examples), 4)}


def find_links(scorer: LinkScorer, example: ComparedCase, names: Sequence[str]) -> list[Link]:
    inputs = Inputs.of(example.table(names), example.ends[:, 1])
    with torch.no_grad():
        scores = [Scores.of(row) for row in scorer(*map(torch.from_numpy, vars(inputs).values())).numpy()]
    return solve(evidence_of(example.located, scores))


def _named(links: Sequence[tuple[int, int]] | set[tuple[int, int]]) -> NamedGraph:
    return NamedGraph.from_links((str(source), str(target)) for source, target in links)
