import json

import numpy as np
import pytest
import torch

from phototrace import build_graph
from phototrace.provenance.scoring.scorer import SHIPPED, load_scorer
from phototrace.provenance.solving.trees import link_probabilities
from phototrace_training.edges.loss import Batch, tree_loss
from phototrace_training.edges.network import LinkScorer
from phototrace_training.edges.train import read_split, train_edges
from phototrace_training.edits.catalogue import OPERATIONS
from phototrace_training.edits.chance import Chance
from phototrace_training.histories.cases import make_cases
from support import sample, write_samples


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_samples(tmp_path_factory.mktemp("photos"))


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - {"resave"}))
def test_every_edit_changes_a_copy(name):
    pixels = np.array(sample("coffee").resize((300, 200)))
    kept = pixels.copy()
    edited = OPERATIONS[name].apply(pixels, Chance(name))
    assert (pixels == kept).all()
    assert edited.dtype == kept.dtype
    assert edited.shape != kept.shape or (edited != kept).any()


def test_a_seed_gives_the_same_cases(photos, tmp_path):
    for out in "ab":
        make_cases(photos, tmp_path / out, 2, seed=3, story="pair")
    first, second = ([path.read_bytes() for path in sorted((tmp_path / out).rglob("*.*"))] for out in "ab")
    assert first == second
    assert len(json.loads((tmp_path / "a/case00000/truth.json").read_text())["links"]) == 1


def test_the_tree_loss_and_the_solver_agree_on_link_probabilities():
    ends = [(0, 1), (1, 0), (1, 2), (2, 1), (0, 2), (2, 0)]
    torch.manual_seed(0)
    scores, roots = torch.randn(6, requires_grad=True), torch.randn(3)
    logits = torch.stack([scores, roots[[target for _, target in ends]]], 1)
    cells = torch.tensor([(at, 0, *pair) for at, pair in enumerate(ends)]).T
    tree_loss(logits, Batch((), torch.zeros(6, 2), cells, torch.tensor([3]))).backward()
    expected = link_probabilities(dict(zip(ends, scores.tolist(), strict=True)), dict(enumerate(roots.tolist())))
    assert scores.grad.tolist() == pytest.approx(list(expected.values()), abs=1e-5)


def test_a_scorer_trained_on_made_cases_builds_graphs(photos, tmp_path):
    make_cases(photos, tmp_path / "cases", 12, size=3)
    split = read_split([tmp_path / "cases"], tmp_path / "cache")
    card = train_edges(split, tmp_path / "scorer", members=1, epochs=40)
    assert set(load_scorer().names) >= set(card.preprocessing["features"])
    graph = build_graph(tmp_path / "cases/case00005/images", weights=tmp_path / "scorer")
    truth = json.loads((tmp_path / "cases/case00005/truth.json").read_text())
    assert graph.evidence.scorer == card.id
    assert {link.ends for link in graph.links} == {(link["source"], link["target"]) for link in truth["links"]}


def test_a_scorer_goes_on_from_another_with_its_answers():
    names = load_scorer().names
    features, targets, incoming = torch.randn(2, len(names)), torch.tensor([0, 1]), torch.tensor([[0], [1]])
    scorers = [LinkScorer(torch.randn(8, len(names)), 1).eval() for _ in range(2)]
    for scorer in scorers:
        scorer.start_from(SHIPPED, names)
    assert torch.equal(*(scorer(features, targets, incoming) for scorer in scorers))
