"""How long each page of the dashboard takes to draw over a large database, in headless Chromium.

    phototrace demo --full
    python benchmarks/dashboard_speed.py SCRATCH_HOME

SCRATCH_HOME is a copy of a home that the demo has filled. The first call pads it with made-up rows, so never pass
a home that you use.
"""

import argparse
import os
import shutil
import statistics
import time
from pathlib import Path

from load_tools import dashboard
from playwright.sync_api import Page, sync_playwright
from sqlalchemy import text

from phototrace_app.database import transaction

PADDING = "benchmark padding"
PAD = """
INSERT INTO graph_evaluations (key, dataset, folder, mode, method, directed, cases)
SELECT :padding, 'padding ' || n % 20, 'padding ' || n % 20, 'oracle', (ARRAY['auto', 'tae', 'sift'])[n % 3 + 1],
    n % 3 = 0, CASE WHEN n > 960 AND n % 20 = 0 THEN 25100 ELSE 50 END
FROM generate_series(1, 1000) AS n;
INSERT INTO graph_case_results
    (evaluation_id, case_name, fingerprint, images, vo, eo, veo, directed_eo, directed_veo, seconds)
SELECT id, 'case' || n, '', 14, random(), random(), random(), random(), random(), 3 * random()
FROM graph_evaluations, generate_series(1, cases) AS n WHERE key = :padding;
INSERT INTO graph_case_details
SELECT evaluation_id, case_name, (SELECT detail FROM graph_case_details ORDER BY pg_column_size(detail) DESC LIMIT 1)
FROM graph_case_results WHERE fingerprint = '';
INSERT INTO graph_case_edits
SELECT evaluation_id, case_name, 'edit ' || n, 3, 0, n % 3, n % 2 FROM graph_case_results, generate_series(1, 6) AS n
WHERE fingerprint = '';

INSERT INTO runs (key, kind, status, folder, config, metrics, step, steps)
SELECT :padding, kind, status, '', config, metrics, step, steps
FROM (SELECT * FROM runs WHERE kind = 'tae' LIMIT 1) AS model, generate_series(1, 800);
INSERT INTO runs (key, search_id, kind, status, folder, config, metrics, step, steps)
SELECT :padding, search_id, kind, status, '',
    config || jsonb_build_object('mu1', random(0.07, 0.1), 'mu2', random(0.04, 0.07), 'mu3', random(0.01, 0.04)),
    metrics || jsonb_build_object('best_precision', random()), step, steps
FROM (SELECT * FROM runs WHERE kind = 'trial' LIMIT 1) AS model, generate_series(1, 200);
INSERT INTO run_points
SELECT id, n,
    jsonb_build_object('loss', random(), 'validation_loss', random(), 'precision', random(), 'learning_rate', 0.1)
FROM runs, generate_series(1, 100) AS n WHERE key = :padding;

INSERT INTO checks (file, sha256, score, flagged, result)
SELECT file, sha256, score, flagged, result FROM checks, generate_series(1, 1000);

INSERT INTO rule_sources (set_id, name, origin, credit, rules, photos)
SELECT id, :padding, 'import', '', 1000000, '{}' FROM rule_sets WHERE name = 'default';
INSERT INTO rules
SELECT set_id, text || ' v' || n, kind, (SELECT id FROM rule_sources WHERE name = :padding), count, outline, ''
FROM generate_series(1, 10) AS n,
    (SELECT DISTINCT ON (text) * FROM rules WHERE kind = 'normal' ORDER BY text, count DESC LIMIT 100000) AS own;
UPDATE rule_sets SET normal = normal + 1000000, version = version + 1 WHERE name = 'default';
ANALYZE
"""
COUNTED = ("runs", "graph_evaluations", "graph_case_results", "checks", "rules")
TABS = {
    "Check": (),
    "Provenance results": ("Errors by edit", "Compare two runs", "Worst cases"),
    "Detection results": (),
    "Training and tuning": ("Margin search", "Models"),
    "Rules": ("Conflicts",),
    "Investigate": (),
}
WORDS = ("dog", "man riding horse", "zebra grass", "pizza", "red bus")
# From the user's act until the script has ended and every chart, table and picture has been painted.
WATCH = """() => { window.drawn = new Promise(async (done) => {
    const frame = () => new Promise(requestAnimationFrame), app = document.querySelector('[data-testid=stApp]');
    let start, ran;
    for (const kind of ['pointerdown', 'keydown'])
        addEventListener(kind, () => start ??= performance.now(), {once: true, capture: true});
    const observer = new MutationObserver(() => ran = true);
    observer.observe(app, {attributeFilter: ['data-test-script-state']});
    const waiting = '[data-testid=stSkeleton], [data-testid=stEChartsChart]:not(:has(svg path)), [data-stale=true]';
    const busy = () => app.dataset.testScriptState !== 'notRunning' || document.querySelector(waiting)
        || [...document.images].some((image) => !image.complete);
    while (!start || !ran || busy()) await frame();
    await frame();
    observer.disconnect();
    done((performance.now() - start) / 1000);
}) }"""


def pad() -> None:
    with transaction() as session:
        if not session.scalar(text("SELECT count(*) FROM runs WHERE key = :padding"), {"padding": PADDING}):
            session.execute(text(PAD), {"padding": PADDING})
        print(", ".join(f"{session.scalar(text(f'SELECT count(*) FROM {name}')):,} {name}" for name in COUNTED))


def timed(page: Page, act) -> float:
    page.evaluate(WATCH)
    act()
    seconds = page.evaluate("window.drawn")
    assert not page.locator("[data-testid=stException], [role=alert]").all_inner_texts()
    return seconds


def tour(page: Page, words: str) -> dict[str, float]:
    seconds = {}
    for title, tabs in TABS.items():
        seconds[title] = timed(page, page.get_by_test_id("stTopNavLink").filter(has_text=title).click)
        if title == "Rules":
            (search := page.get_by_role("textbox", name="Search")).fill(words)
            seconds["Rules: a new search"] = timed(page, lambda box=search: box.press("Enter"))
        for tab in tabs:
            seconds[f"{title}: {tab}"] = timed(page, page.get_by_role("tab", name=tab).click)
    return seconds


def measure(url: str, rounds: int) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, start = browser.new_page(viewport={"width": 1440, "height": 900}), time.perf_counter()
        page.goto(url)
        page.get_by_alt_text("After").wait_for()
        print(f"First load, to a drawn case: {time.perf_counter() - start:.2f} s")
        first, *warm = (tour(page, WORDS[at % len(WORDS)]) for at in range(rounds + 1))
    print(f"{'Seconds':40}{'first':>8}{'warm':>8}{'slowest':>8}")
    for name, cold in first.items():
        times = [one[name] for one in warm]
        print(f"{name:40}{cold:8.2f}{statistics.median(times):8.2f}{max(times):8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="Warm tours of the pages; 0 only pads the database.")
    arguments = parser.parse_args()
    os.environ.update(PHOTOTRACE_HOME=str(arguments.home.absolute()), PHOTOTRACE_DATABASE_URL="")
    pad()
    if arguments.rounds:
        with dashboard() as address:
            measure(address, arguments.rounds)


if __name__ == "__main__":
    main()
