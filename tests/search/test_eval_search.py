import json
from pathlib import Path

import pytest

from case_support import chain_of_edits, write_case, write_nist
from phototrace.evaluation.cases import TrueCase
from phototrace.evaluation.graph_overlap import NamedGraph
from phototrace.evaluation.nist.dataset import Dataset
from phototrace.evaluation.nist.scores import score_filtering
from phototrace.evaluation.nist.submission import read_trials
from phototrace.evaluation.search import SearchFigures, Trial
from phototrace.images import ImageFile
from phototrace_app.archive.indexing import list_collections
from phototrace_app.evaluating.eval_search import evaluate_search, hidden_cases, retrieved_files
from search_support import small_photos

pytestmark = pytest.mark.usefixtures("db")


def test_the_figures_count_ranks_donors_and_strangers_but_not_the_probe():
    edits = {("host", "probe"): ("splice",), ("donor", "probe"): ("Donor",), ("lost", "host"): ("crop",)}
    truth = NamedGraph.from_links(edits)
    case = TrueCase("case", Path("/"), tuple(ImageFile(name, Path("/", name)) for name in truth.nodes), truth, edits)
    found = ["probe", "host", *(f"stranger{n}" for n in range(58)), "donor"]
    figures = SearchFigures.of([Trial.of(case, "probe", [Path("/", name) for name in found], 0.1)], images=100)
    assert (figures.recall[50].mean, figures.recall[100].mean) == pytest.approx((1 / 3, 2 / 3))
    assert (figures.donor_recall[50], figures.donor_recall[100]) == (0, 1)
    assert (figures.missed, figures.unrelated_share) == (1, 58 / 60)


def test_the_command_scores_cases_among_distractors_and_leaves_no_collection(tmp_path, cli):
    write_case(tmp_path / "cases" / "one")
    others = small_photos(tmp_path / "others", ["coffee", "chelsea"])
    figures = json.loads(cli("eval", "search", tmp_path / "cases", "--distractors", others, "--json").stdout)
    assert list(figures["recall"]) == ["50", "100", "200", "300"]
    assert (figures["images"], figures["recall"]["100"]["mean"], figures["unrelated"]) == (5, 1, 0)
    assert list_collections() == []


def test_a_nist_submission_gets_full_marks_from_the_scorer(tmp_path):
    root = write_nist(tmp_path / "set", "ab:Blur bc:Crop", world="abz", probe="c")
    (root / "world").mkdir()
    for name, image in zip("abcz", (*chain_of_edits(), chain_of_edits("coffee")[0]), strict=True):
        image.save(root / "world" / f"{name}.png")
    with hidden_cases(root) as world:
        assert world.images == 3
        assert {file.name for file in retrieved_files(world, world.cases[0])} == {f"world/{x}.png" for x in "abc"}
        evaluate_search(world, submission=tmp_path / "ours")
    trials = read_trials(Dataset.find(root).probes(), tmp_path / "ours" / "ours.csv", tmp_path / "ours")
    assert score_filtering(trials, []).scores[0]["NodeRecallAt50"] == 1
