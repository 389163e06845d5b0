"""`phototrace score`: NIST's provenance scorer, with MediScore's options."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace_cli.groups import RESEARCH, group
from phototrace_cli.output import JsonOption, errors, plain, print_json, print_table

if TYPE_CHECKING:
    from phototrace.evaluation.nist.scores import NistScores

score = group("score", "Score a NIST submission as MediScore does.", RESEARCH)

Index = Annotated[Path, typer.Option("-x", "--index-file", help="The task's index table.")]
World = Annotated[Path, typer.Option("-w", "--world-file", help="The world table.")]
Reference = Annotated[Path, typer.Option("-r", "--reference-file", help="The reference table.")]
Nodes = Annotated[Path, typer.Option("-n", "--node-file", help="The node table.")]
System = Annotated[Path, typer.Option("-s", "--system-output-file", help="The submission's table.")]
ReferenceFolder = Annotated[Path, typer.Option("-R", "--reference-dir", help="Where journal paths start.")]
SystemFolder = Annotated[Path, typer.Option("-S", "--system-dir", help="Where the submission's JSON paths start.")]
Output = Annotated[Path, typer.Option("-o", "--output-dir", help="Where scores.csv and trial_scores.csv go.")]
Disparity = Annotated[
    bool, typer.Option("-t", "--skip-trial-disparity-check", help="Allow missing, repeated and extra probes.")
]
Verbose = Annotated[bool, typer.Option("-v", "--verbose", help="Name each trial that was scored.")]


class NodeType(StrEnum):
    all = "all"
    donor = "donor"
    base = "base"
    final = "final"
    interim = "interim"


@score.command()
def graph(
    index: Index,
    world: World,
    reference: Reference,
    nodes: Nodes,
    system: System,
    reference_folder: ReferenceFolder,
    system_folder: SystemFolder,
    output: Output,
    direct: Annotated[bool, typer.Option("-d", "--direct", help="Score only paths into or out of the probe.")] = False,
    undirected: Annotated[bool, typer.Option("-u", "--undirected-graph", help="Ignore links' directions.")] = False,
    cycles: Annotated[bool, typer.Option("-c", "--warn-on-system-cycle", help="Allow cycles in a graph.")] = False,
    disparity: Disparity = False,
    verbose: Verbose = False,
    as_json: JsonOption = False,
) -> None:
    """Score graph building: node, link and combined overlap."""
    from phototrace.evaluation.nist.dataset import Dataset
    from phototrace.evaluation.nist.scores import score_graphs
    from phototrace.evaluation.nist.submission import read_trials

    probes = Dataset(reference_folder, index, world, reference, nodes).probes()
    trials = read_trials(probes, system, system_folder, disparity)
    _report(score_graphs(trials, direct, undirected, cycles), output, verbose, as_json)


@score.command()
def filtering(
    index: Index,
    world: World,
    reference: Reference,
    nodes: Nodes,
    system: System,
    reference_folder: ReferenceFolder,
    system_folder: SystemFolder,
    output: Output,
    nodetype: Annotated[list[NodeType] | None, typer.Option(help="Add rows for this type of node.")] = None,
    disparity: Disparity = False,
    verbose: Verbose = False,
    as_json: JsonOption = False,
) -> None:
    """Score filtering: recall among the top 50, 100, 200 and 300."""
    from phototrace.evaluation.nist.dataset import Dataset
    from phototrace.evaluation.nist.scores import NODE_TYPES, score_filtering
    from phototrace.evaluation.nist.submission import read_trials

    probes = Dataset(reference_folder, index, world, reference, nodes).probes()
    trials = read_trials(probes, system, system_folder, disparity)
    types = [name for name in NODE_TYPES if {name, NodeType.all} & set(nodetype or ())]
    _report(score_filtering(trials, types), output, verbose, as_json)


def _report(tables: NistScores, output: Path, verbose: bool, as_json: bool) -> None:
    tables.write(output)
    trials = dict.fromkeys(
        (row["ProvenanceProbeFileID"], row["ProvenanceOutputFileName"]) for row in tables.trial_scores
    )
    for probe, file in trials if verbose else ():
        errors.print(plain(f"scored {probe} from {file}"))
    if as_json:
        print_json({"scores": tables.scores, "trial_scores": tables.trial_scores})
    else:
        print_table(list(tables.scores[0]), [list(row.values()) for row in tables.scores], f"{len(trials)} trial(s)")
