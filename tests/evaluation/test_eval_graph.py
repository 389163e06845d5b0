import json
import os
import shutil
from pathlib import Path

import pytest

from case_support import PHOTOS, chain_of_edits, write_case, write_nist
from phototrace.errors import InputError
from phototrace.evaluation.comparison import on_earlier_cases
from phototrace.evaluation.nist.dataset import Dataset
from phototrace.evaluation.nist.scores import score_graphs
from phototrace.evaluation.nist.submission import read_trials
from phototrace_app.evaluating import code_version
from phototrace_app.evaluating.eval_graph import EndToEnd, case_figures, choose_methods, evaluate_graphs
from phototrace_db import graph_evaluations as stored
from ray_support import loopback_cluster
from support import write_samples


@pytest.fixture(scope="module")
def nodes():
    with loopback_cluster() as started:
        yield started


def run(folder, *methods, **options):
    """The evaluations, and how many cases were really run."""
    steps = [0]
    evaluations = evaluate_graphs(folder, choose_methods(methods), progress=lambda *at: steps.append(at[1]), **options)
    return evaluations, steps[-1]


def test_failures_count_as_zero_and_a_rerun_does_only_what_is_left(nodes, db, tmp_path):
    for name in ("good", "no truth", "no images"):
        write_case(tmp_path / name)
    truth = (tmp_path / "no truth" / "truth.json").rename(tmp_path / "kept.json")
    for image in (tmp_path / "no images" / "images").iterdir():
        image.write_text("not an image")

    [sift, orb], ran = run(tmp_path, "sift", "orb")
    assert (ran, sift.cases, sift.done, sift.failed) == (6, 3, 3, 2)
    assert sift.eo.mean == orb.eo.mean == pytest.approx(1 / 3)
    assert (sift.descriptor_length, sift.seconds.count) == (128, 1)
    errors = {case.case: case.error for case in case_figures(sift)}
    assert "two usable images" in errors["no images"] and "truth.json" in errors["no truth"]

    truth.rename(tmp_path / "no truth" / "truth.json")
    [again], ran = run(tmp_path, "sift")
    assert (ran, again.id, again.failed, again.eo.mean) == (2, sift.id, 1, pytest.approx(2 / 3))
    os.utime(tmp_path / "good" / "images" / "a.png", (0, 0))
    [changed], ran = run(tmp_path, "sift")
    assert (ran, changed.done) == (2, 3)
    [fresh], ran = run(tmp_path, "sift", fresh=True)
    assert ran == 3 and fresh.id != changed.id


def test_cases_made_again_leave_the_older_run_whole_and_are_not_paired_with_it(nodes, db, cli, tmp_path):
    def remake(*names):
        for name in names:
            shutil.rmtree(tmp_path / name, ignore_errors=True)
            write_case(tmp_path / name, PHOTOS[0])
        return run(tmp_path, "sift")[0][0]

    first, half, whole = remake("a", "b"), remake("b"), remake("a", "b")
    with db.transaction() as session:
        assert stored.list_evaluations(session) == [whole, half, first]
        assert [case for case, *_ in stored.paired_scores(session, first.id, half.id)] == ["a"]
        assert stored.case_detail(session, half.id, "a") == stored.case_detail(session, first.id, "a")
        assert (stored.rivals(session, first), stored.rivals(session, whole)) == ({half.id}, set())
    assert on_earlier_cases([whole, half, first]) == {half.id, first.id}

    assert "no graph evaluation 99" in cli("eval", "remove", "graph", first.id, 99, check=False).stderr
    cli("eval", "remove", "graph", first.id, whole.id)
    assert [json.loads(line)["id"] for line in cli("eval", "list", "--json").stdout.splitlines()] == [half.id]


def test_a_change_to_any_code_that_a_method_runs_starts_a_new_evaluation(tmp_path, monkeypatch):
    monkeypatch.setattr(code_version, "LIBRARY", tmp_path)
    digest = code_version.code_digest.__wrapped__
    for folders, changed in (
        (code_version.GRAPH_CODE, "matching traces models"),
        (code_version.CHECK_CODE, "captioning"),
    ):
        for folder in changed.split():
            before = digest(folders)
            (tmp_path / folder).mkdir()
            (tmp_path / folder / "weights.onnx").write_text("new")
            assert digest(folders) != before


def test_links_are_judged_with_their_true_edits(nodes, db, tmp_path):
    truth = write_case(tmp_path / "case") / "truth.json"
    document = json.loads(truth.read_text())
    document["links"][1]["source"] = 0  # So the link that is really there, from b to c, counts as false.
    truth.write_text(json.dumps(document))
    [evaluation], _ = run(tmp_path, "sift")
    with db.transaction() as session:
        [worst] = stored.worst_cases(session, evaluation.id)
        detail = stored.case_detail(session, evaluation.id, worst.case)
        by_edit = {
            row.edit: (row.right, row.missed, row.false) for row in stored.errors_by_edit(session, evaluation.id)
        }
        assert stored.paired_scores(session, evaluation.id, evaluation.id) == [("case", 0.5, 0.5)]
    verdicts = {link.verdict: {link.source, link.target} for link in detail.links}
    assert verdicts == {"right": {"a.png", "b.png"}, "false": {"b.png", "c.png"}, "missed": {"a.png", "c.png"}}
    assert by_edit == {"blur": (1, 0, 0), "redact": (0, 1, 1), "resave": (0, 1, 1)}
    assert all(Path(node.path).is_file() for node in detail.nodes)


def test_a_nist_data_set_gives_a_submission_that_scores_the_same(nodes, db, cli, tmp_path):
    root = write_nist(tmp_path / "NC", "ax:Blur xb:OutputPng bp:Fill", world="ab", probe="p")
    (root / "world").mkdir()
    for name, image in zip("abp", chain_of_edits(), strict=True):
        image.save(root / "world" / f"{name}.png")
    done = cli("eval", "graph", root, "-m", "sift", "--json", "--submission", tmp_path, "--out", tmp_path / "out.csv")
    result = json.loads(done.stdout)
    trials = read_trials(Dataset.find(root).probes(), tmp_path / "sift" / "sift.csv", tmp_path / "sift")
    assert result["eo"]["mean"] == score_graphs(trials, undirected=True).scores[0]["MeanSimLO"] == 1
    assert result["directed_veo"]["mean"] == score_graphs(trials).scores[0]["MeanSimNLO"]
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("sift,p,3,1.0,1.0,1.0,")


def test_the_papers_table_has_each_method_or_the_reason_why_not(nodes, db, cli, tmp_path):
    done = cli("eval", "paper", write_case(tmp_path / "case"), "--workers", 1)
    rows = [line.split()[0] for line in done.stdout.splitlines() if "learned" in line or "handcrafted" in line]
    assert rows == ["SURF", "DELF", "DeepMatching", "ResNet-18", "TAE"]
    assert "LIFT is left out" in done.stderr and "AlexNet is left out" in done.stderr and "failed" not in done.stderr


def test_end_to_end_builds_from_what_a_search_finds(nodes, db, tmp_path):
    for photo in PHOTOS[:2]:
        write_case(tmp_path / "cases" / photo, photo)
    distractors = write_samples(tmp_path / "distractors", ("rocket", "coins", "camera"))
    hidden = EndToEnd((distractors,))
    [found], _ = run(tmp_path / "cases", "sift", end_to_end=hidden)
    assert (found.mode, found.vo.mean, found.eo.mean) == ("end-to-end", 1, 1)

    chain_of_edits(PHOTOS[0])[0].rotate(3).save(distractors / "not in the truth.png")
    [again], ran = run(tmp_path / "cases", "sift", end_to_end=hidden)
    assert (again.done, ran) == (2, 1)
    assert [case.vo for case in case_figures(again)] == [pytest.approx(6 / 7), 1]
    [oracle], _ = run(tmp_path / "cases", "sift")
    with db.transaction() as session:
        assert stored.rivals(session, oracle) == {found.id, again.id}


def test_what_cannot_work_is_refused_before_any_case_runs(nodes, db, tmp_path):
    with pytest.raises(InputError, match="neither cases"):
        run(tmp_path, "sift")
    write_case(tmp_path / "case")
    for methods, options, reason in (
        ("lift", {}, "no method"),
        ("alexnet", {}, "--weights"),
        ("sift", {"workers": 9}, "room"),
    ):
        with pytest.raises(InputError, match=reason):
            run(tmp_path, methods, **options)


def test_losing_a_node_loses_and_doubles_no_result(nodes, db, tmp_path):
    for number in range(20):
        write_case(tmp_path / f"case{number:02}", PHOTOS[number % 2])

    def kill_midway(_stage, done, _total):
        if done == 6:
            nodes.kill_node()

    [evaluation] = evaluate_graphs(tmp_path, choose_methods(["sift"]), progress=kill_midway)
    assert not nodes.nodes
    assert (evaluation.done, evaluation.failed, evaluation.eo.mean) == (20, 0, 1)
    with db.transaction() as session:
        assert {row.right for row in stored.errors_by_edit(session, evaluation.id)} == {20}
