import pytest
from playwright.sync_api import expect

from case_support import write_case
from check_support import FakeCaptioner, tiny_rules
from dashboard_support import AWKWARD
from phototrace.commonsense.results import CheckOptions
from phototrace.evaluation.cases import read_cases
from phototrace.evaluation.measure import Method, measure
from phototrace.images import ImageFile
from phototrace.models.folder import WEIGHTS, write_model
from phototrace.reports.judged_drawing import COLOURS
from phototrace_app import models
from phototrace_app.checking import rules
from phototrace_app.checking.captioning import describe_all
from phototrace_app.database import transaction
from phototrace_app.evaluating.eval_detect import evaluate_described
from phototrace_app.runs import recorded_run
from phototrace_db import graph_evaluations, runs
from serve_support import wait_for
from support import encoded, sample


def chart(tab, name):
    return tab.page.locator(f"[aria-label='{name}']").first


def test_an_empty_page_names_the_command_that_fills_it(tab):
    commands = {
        "Check": "phototrace check",
        "Investigate": "phototrace graph",
        "Provenance results": "phototrace eval graph",
        "Detection results": "phototrace eval detect",
        "Training and tuning": "phototrace train tae",
    }
    for title, command in commands.items():
        tab.open(title)
        tab.sees(command)
        tab.sees("phototrace demo --full")
    tab.switch("Margin search")
    tab.sees("phototrace tune margins")
    tiny_rules()
    rules.create_set("bare", starter=False)
    tab.open("Rules")
    tab.choose("Rule set", "bare")
    tab.sees("phototrace rules build")


def test_provenance_results(tab, tmp_path):
    [case] = read_cases(write_case(tmp_path / "=case"))
    with transaction() as session:
        for method, files in (("orb", case.files), ("sift", case.files[::2])):
            facts = {"dataset": AWKWARD, "folder": str(tmp_path), "mode": "oracle", "directed": False, "cases": 1}
            row = graph_evaluations.EvaluationRow(key=method, method=method, **facts)
            result = measure(case, Method(method), files)
            graph_evaluations.store_result(session, graph_evaluations.open_evaluation(session, row, {})[0], "", *result)
    tab.open("Provenance results")
    expect(chart(tab, "Quality against time")).to_contain_text(AWKWARD)
    expect(chart(tab, "Overlap by method")).to_contain_text("0.800")  # Two images of three.
    assert tab.csv()[0].items() >= {"Data set": f"'{AWKWARD}", "Method": "sift", "EO": "0.0"}.items()
    tab.page.get_by_text("Directed", exact=True).click()
    tab.sees("its directed scores are chance")
    box = chart(tab, "Overlap by method").bounding_box()
    name = chart(tab, "Overlap by method").get_by_text(f"sift #2 · {AWKWARD}").bounding_box()
    assert box["x"] <= name["x"] and name["x"] + name["width"] <= box["x"] + box["width"]

    tab.switch("Errors by edit")
    expect(chart(tab, "Errors by edit")).to_contain_text("redact")
    tab.switch("Compare two runs")
    tab.sees("one case has no interval")
    tab.page.get_by_role("radio", name="Directed EO").click()
    tab.sees("sift finds no directions")
    tab.switch("Worst cases")
    expect(tab.page.locator(f".view line[stroke='{COLOURS['missed']}']")).to_have_count(2)
    expect(tab.page.locator(f".view path[stroke='{COLOURS['false']}']")).to_have_count(1)
    tab.switch("The paper's figures")
    tab.sees("A reference on other data")
    tab.switch("Scores")
    tab.sees("Grey: the method finds no direction")  # The choice has outlasted the other tabs.
    tab.page.get_by_test_id("stPopoverButton").click()
    tab.press("Remove evaluation 2 for good")
    tab.sees("Removed evaluation 2")
    assert [row["Method"] for row in tab.csv()] == ["orb"]


def test_detection_results_follow_the_threshold(tab):
    tiny_rules()
    photos = {"odd.jpg": "coffee", AWKWARD: "chelsea", "plain.jpg": "rocket"}
    files = [ImageFile(name, encoded(sample(photo))) for name, photo in photos.items()]
    described = describe_all(files, FakeCaptioner({"odd.jpg": ["a shark swimming in the desert"]}))
    evaluate_described(described[:2], described[2:], AWKWARD, CheckOptions())
    tab.open("Detection results")
    cells = tab.page.locator(".matrix td")
    expect(cells).to_have_text(["1 caught", "1 missed", "0 falsely flagged", "1 passed"])
    expect(tab.page.locator(".gallery figure")).to_contain_text([AWKWARD])
    expect(chart(tab, "ROC curve")).to_contain_text("False alarms")
    expect(chart(tab, "Detection by k")).to_contain_text("Exact match, NR")

    tab.page.get_by_role("slider").press("Home")
    expect(cells).to_have_text(["2 caught", "0 missed", "1 falsely flagged", "0 passed"])
    expect(tab.page.locator(".gallery figure:has(img)")).to_contain_text(["plain.jpg"])
    assert "set for 5% false alarms" in tab.page.get_by_role("combobox", name="Evaluation").evaluate(
        "box => box.value + box.getAttribute('aria-label')"
    )
    tab.page.get_by_test_id("stPopoverButton").click()
    tab.press("Remove evaluation 1 for good")
    tab.sees("No evaluations of the check yet")


@pytest.fixture
def model(tmp_path, db):
    write_model(tmp_path / "model", "tae", "compact", {WEIGHTS: b"never loaded"})
    return models.register_model(tmp_path / "model").id


def report(run, steps):
    curve = [{"step": step, "loss": 1 / step, "precision": 0.5, "best_precision": 0.5} for step in range(1, steps + 1)]
    with transaction() as session:
        runs.store_curve(session, run, curve)


def test_a_run_is_followed_live_and_the_best_trial_becomes_the_default(tab, model, tmp_path):
    with recorded_run("tae", "live", {"note": AWKWARD}, 9, tmp_path) as run:
        report(run.id, 2)
        tab.open("Training and tuning")
        tab.sees("Step 2 of 9")
        report(run.id, 5)
        tab.sees("Step 5 of 9")
        expect(chart(tab, "Similarity precision")).to_contain_text("Step")
        assert len(tab.csv()) == 5

    margins = {"mu1": 0.09, "mu2": 0.05, "mu3": 0.02, "learning_rate": 0.7}
    with recorded_run("search", "search", {"rank_by": "precision", "low": 0.01, "high": 0.1}, 1, tmp_path) as search:
        with transaction() as session:
            row = runs.RunRow(kind="trial", search_id=search.id, key="", folder="", config=margins, steps=3)
            trial = runs.open_trial(session, row)
            best = margins | {"best_trial": trial, "best_precision": 0.5}
            runs.update_run(session, search.id, metrics=best, model_id=model)
        report(trial, 3)
    tab.switch("Margin search")
    expect(chart(tab, "Margins of each trial")).to_contain_text("Best trial")
    tab.sees("more than noise is unknown")
    assert tab.csv()[0]["Learning rate"] == "0.7"
    tab.press("Make the best trial's model the default")
    tab.sees("is now the default tae model")
    assert models.default_model().name == model

    models.use_model("shipped")
    tab.switch("Models")
    tab.page.get_by_role("button", name="Back to the previous default").dblclick(delay=80)
    tab.sees("Back to the previous default")
    wait_for(models.default_model, 60)
    tab.settle()
    tab.switch("Runs")
    tab.sees("Every run")
    assert models.default_model().name == model


def test_a_removed_rule_is_restored_and_a_replaced_one_is_named(tab):
    tiny_rules()
    rules.add_rule("a wombat on the tram", "abnormal")
    tab.open("Rules")
    tab.page.get_by_label("New rule").fill("a wombat on the tram")
    tab.press("Add rule")
    tab.sees("It replaces the abnormal rule “wombat on tram”")
    (search := tab.page.get_by_role("textbox", name="Search")).fill("a small wombat on the tram")
    search.press("Enter")
    tab.sees("1 rule. Tick")
    tab.tick(0)
    tab.press("Remove 1 rule")
    tab.press("Undo the last removal")
    tab.sees("Restored the normal rule “wombat on tram”")
    assert len(rules.search_rules("wombat")) == 1
