"""NIST's scoring rules, each on the smallest data set that shows it."""

import json
import tempfile
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from case_support import write_nist, write_table
from phototrace.errors import InputError
from phototrace.evaluation.nist.dataset import Dataset
from phototrace.evaluation.nist.reference import reference_links
from phototrace.evaluation.nist.scores import score_filtering, score_graphs
from phototrace.evaluation.nist.submission import read_trials, write_submission


def probes(root, links, world, probe, **more):
    return Dataset.find(write_nist(root, links, world, probe, **more)).probes()


def reference(root, links, world, probe, direct=False):
    [only] = probes(root, links, world, probe)
    return {Path(a).stem + Path(b).stem: ops for (a, b), ops in reference_links(only, direct).items()}


def answer(links, nodes=()):
    names = list(dict.fromkeys([*nodes, *links.replace(" ", "")]))
    return {
        "nodes": [{"file": f"world/{name}.png", "nodeConfidenceScore": 1 - at / 1000} for at, name in enumerate(names)],
        "links": [{"source": names.index(a), "target": names.index(b)} for a, b in links.split()],
    }


def trials(root, known, document):
    return read_trials(known, write_submission(root / "system", [(known[0].id, document)]), root / "system")


def test_nodes_outside_the_world_are_contracted_and_the_probe_is_kept(tmp_path):
    links = reference(tmp_path, "ax:Blur dx:Donor xb:Crop xp:Paste py:Save", world="abd", probe="p")
    assert links == {"ab": ("Blur", "Crop"), "ap": ("Blur", "Paste"), "db": ("Donor", "Crop"), "dp": ("Donor", "Paste")}


def test_a_donor_of_metadata_is_not_a_link(tmp_path):
    assert reference(tmp_path, "ap:AntiForensicCopyExif dp:Donor", "ad", "p").keys() == {"ap"}
    assert reference(tmp_path, "ap:PasteSplice dp:Donor", "ad", "p").keys() == {"ap", "dp"}


def test_direct_keeps_only_paths_into_and_out_of_the_probe(tmp_path):
    story = "ab:Op bp:Op pc:Op as:Op dc:Op"
    assert reference(tmp_path, story, "abcds", "p", direct=True).keys() == {"ab", "bp", "pc"}


@given(
    st.sets(st.sampled_from([a + b for a in "abcdef" for b in "abcdef" if a < b])),
    st.sets(st.sampled_from("abcde"), min_size=1),
)
def test_contraction_keeps_who_descends_from_whom(steps, world):
    steps = steps | {"ef"}
    with tempfile.TemporaryDirectory() as root:
        reduced = reference(Path(root), " ".join(f"{step}:Op" for step in steps), sorted(world), "f")
    before, after = (nx.transitive_closure(nx.DiGraph([tuple(link) for link in links])) for links in (steps, reduced))
    assert set(after.edges) == set(before.subgraph(world | {"f"}).edges)


def test_direction_cycles_and_empty_graphs(tmp_path):
    known = probes(tmp_path, "ab:Op bp:Op", "ab", "p")

    def link_overlap(links, **options):
        return score_graphs(trials(tmp_path, known, answer(links)), **options).scores[0]["MeanSimLO"]

    assert (link_overlap("ab pb"), link_overlap("ab pb", undirected=True), link_overlap("")) == (0.5, 1, 0)
    assert link_overlap("ab ba bp", undirected=True, allow_cycles=True) == 0.8
    with pytest.raises(InputError, match="has a cycle; -c"):
        link_overlap("ab ba")


def test_filtering_ranks_by_confidence_and_splits_by_type(tmp_path):
    known = probes(tmp_path, "ap:Op dp:Donor", "ad", "p", types={"a": "base", "d": "donor"})
    document = answer("", ["p", "a", *(f"other{n}" for n in range(60)), "d"])
    document["nodes"].reverse()
    scores = score_filtering(trials(tmp_path, known, document), ["donor", "final"]).scores
    assert [list(row.values()) for row in scores] == [["All", 2 / 3, 1, 1, 1], ["donor", 0, 1, 1, 1]]


def test_trials_must_match_the_index_and_opt_outs_are_dropped(tmp_path):
    known, table = probes(tmp_path, "ap:Op", "a", "p"), tmp_path / "system.csv"
    rows = [("p", "1.json", "N"), ("p", "2.json", "Y"), ("q", "3.json", "N")]
    write_table(table, "ProvenanceProbeFileID|ProvenanceOutputFileName|IsOptOut", rows)
    with pytest.raises(InputError, match="twice or beyond the index: p, q"):
        read_trials(known, table, tmp_path)
    assert [trial.output_name for trial in read_trials(known, table, tmp_path, allow_disparity=True)] == ["1.json"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{", "Invalid JSON"),
        (json.dumps({"nodes": [{"id": "1"}]}), "nodes.0.file: Field required"),
        (json.dumps({"nodes": [{"file": "a"}], "links": [{"source": 0, "target": 1}]}), "link 0 names node 1"),
    ],
)
def test_a_bad_answer_is_named_with_its_fault(tmp_path, text, reason):
    [trial] = trials(tmp_path, probes(tmp_path, "ap:Op", "a", "p"), answer("ap"))
    trial.output.write_text(text)
    with pytest.raises(InputError, match=rf"p\.json: .*{reason}"):
        score_graphs([trial])


def test_a_data_set_that_lacks_a_table_says_which(tmp_path):
    write_nist(tmp_path, "ap:Op", "a", "p")
    (tmp_path / "reference" / "provenance" / "Set-provenance-node.csv").unlink()
    with pytest.raises(InputError, match="one node table"):
        Dataset.find(tmp_path)


def test_the_node_table_may_have_the_name_in_nists_released_sets(tmp_path):
    table = write_nist(tmp_path, "ap:Op", "a", "p") / "reference" / "provenance" / "Set-provenance-node.csv"
    before = Dataset.find(tmp_path).probes()
    table.rename(table.with_name("Set-provenance-ref-node.csv"))
    assert Dataset.find(tmp_path).probes() == before


def test_an_unknown_status_or_an_empty_world_is_refused_and_not_scored(tmp_path):
    known, table = probes(tmp_path, "ap:Op", "a", "p"), tmp_path / "system.csv"
    write_table(table, "ProvenanceProbeFileID|ProvenanceOutputFileName|IsOptOut", [("p", "1.json", "No")])
    with pytest.raises(InputError, match="line 2: the status is 'No', and must be Y or N"):
        read_trials(known, table, tmp_path)
    with pytest.raises(InputError, match=r"world\.csv lists no files"):
        probes(tmp_path, "ap:Op", "", "p")
