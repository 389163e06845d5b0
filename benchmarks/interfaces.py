"""Each job through each interface, cold and warm, on a small and a large input.

python benchmarks/interfaces.py CASES [--jobs graph add] [--through command http] [--sizes small]

CASES is a folder of labelled cases, with 150 images or more. Each interface and size gets a new home and a new
process, and does the jobs in order, twice: the first turn is cold. A job may then find a model that an earlier one
loaded, so name it alone to time all its loading. A command is always a new process, and only its database is new in
the first turn. Every turn's files have new hashes, so nothing stored can answer for them.

Times run from handing over the files to having the answer, which the dashboard must have drawn. Processor time
counts every process that the benchmark started, the browser too, but not a database that a command started and left.
"""

import argparse
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from load_tools import COMMAND, Server, Stopwatch, dashboard, serving

JOBS = ("graph", "add", "inspect", "check", "index", "search", "families")
NEEDS = {"add": "graph", "search": "index", "families": "index"}
IMAGES = {
    "small": {"graph": 14, "add": 1, "inspect": 1, "check": 1, "index": 14, "search": 1, "families": 0},
    "large": {"graph": 56, "add": 4, "inspect": 6, "check": 3, "index": 140, "search": 1, "families": 0},
}
"""`add` joins the graph's case. `search` and `families` work on what was indexed."""
TURNS = ("cold", "warm")
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Call:
    job: str
    folder: Path
    turn: int

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    @property
    def case(self) -> str:
        return str(self.turn + 1)

    @property
    def collection(self) -> str:
        return TURNS[self.turn]


type Interface = Callable[[Call], Callable[[], object]]
"""Makes ready for a call, and returns the part that is timed."""


def in_library(call: Call) -> None:
    """The three jobs that need no database are the functions of `phototrace`. The others are the workflows."""
    import phototrace

    if call.job == "graph":
        _graphs.append(phototrace.build_graph(call.folder))
    elif call.job == "inspect":
        for file in call.files:
            phototrace.inspect_image(file)
    elif call.job == "check":
        phototrace.check_images(call.folder)
    elif call.job == "add":
        from phototrace_app.casework import add_images

        add_images(int(call.case), call.folder)
    elif call.job == "index":
        from phototrace_app.archive.indexing import index

        index(call.folder, call.collection)
    elif call.job == "search":
        from phototrace_app.archive.search import search

        list(search(call.folder, call.collection))
    else:
        from phototrace_app.archive.families import list_families, sort_families

        sort_families(call.collection)
        list_families(call.collection)


_graphs = []


def store_last_graph() -> None:
    from phototrace_app.cases import store_case

    store_case(_graphs[-1], _graphs[-1].files)


@contextmanager
def library() -> Iterator[Interface]:
    def ready(call: Call) -> Callable[[], object]:
        if call.job == "add":
            process.submit(store_last_graph).result()
        return lambda: process.submit(in_library, call).result()

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(int).result()
        yield ready


@contextmanager
def command() -> Iterator[Interface]:
    def ready(call: Call) -> Callable[[], object]:
        words = ["cases", "add", call.case] if call.job == "add" else [call.job]
        words += [str(call.folder)] * bool(call.files) + ["--json"]
        words += ["--collection", call.collection] * (NEEDS.get(call.job, call.job) == "index")
        return partial(subprocess.run, [*COMMAND, *words], stdout=subprocess.DEVNULL, check=True)

    yield ready


@contextmanager
def http() -> Iterator[Interface]:
    with serving() as server:
        yield lambda call: partial(over_http, server, call)


def over_http(server: Server, call: Call) -> None:
    from phototrace.images import find_images

    paths = {job: f"{job}?collection={call.collection}" for job in ("index", "search")}
    paths |= {"add": f"cases/{call.case}/images", "families": f"collections/{call.collection}/families"}
    path = f"/v1/{paths.get(call.job, call.job)}"
    status, body = server.send(path, find_images(call.files)) if call.files else server.request("POST", path)
    result = json.loads(body)["result_url"] if status == 202 else ""
    while status == 202:
        time.sleep(0.1)
        status, body = server.send(result)
    assert status == 200, body


@contextmanager
def in_browser() -> Iterator[Interface]:
    from playwright.sync_api import sync_playwright

    with dashboard() as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(address)
        settle(page)
        yield partial(open_page, page, address.partition("?")[0])


def open_page(page, site: str, call: Call) -> Callable[[], object]:
    count = len(call.files)
    path, button, answer = {
        "graph": ("", f"Build graph of {count} file", "Stored as case"),
        "add": (f"?case={call.case}", f"Add {count} file", "Stored as case"),
        "inspect": ("inspect", None, "Download report"),
        "check": ("check", f"Check {count} file", r"\d flagged as unusual"),
        "index": ("search", "Add to the collection", f"{call.collection}: .*added"),
        "search": ("search", "Find its relatives", "best first"),
        "families": ("families", "new image", "Families of two files or more:"),
    }[call.job]
    page.goto(site + path)
    settle(page)
    if call.job == "index":
        page.get_by_role("tab", name="Fill a collection").click()
        for label, words in (("Collection's name", call.collection), ("Or a folder", str(call.folder))):
            page.get_by_role("textbox", name=label).fill(words)
            page.keyboard.press("Enter")
            settle(page)
    elif NEEDS.get(call.job) == "index":
        page.get_by_role("combobox", name="Collection").click()
        page.get_by_role("option", name=call.collection).click()
        settle(page)

    def act() -> None:
        if count and call.job != "index":
            page.locator("input[type=file]").first.set_input_files(call.files)
        if button:
            page.get_by_role("button", name=button).click()
        page.get_by_text(re.compile(answer)).locator("visible=true").first.wait_for()
        settle(page)

    return act


def settle(page) -> None:
    page.locator("[data-testid=stApp][data-test-script-state=notRunning] h1").wait_for()


INTERFACES = {"library": library, "command": command, "http": http, "dashboard": in_browser}


def prepared(job: str, size: str, turn: int, images: list[Path], scratch: Path) -> Call:
    first = IMAGES[size]["graph"] if job == "add" else 0
    (folder := scratch / f"{job}{turn}").mkdir()
    for number, image in enumerate(images[first:][: IMAGES[size][job]], first):
        (folder / f"{number}{image.suffix}").write_bytes(image.read_bytes() + os.urandom(8))
    return Call(job, folder, turn)


def measure(through: str, size: str, jobs: list[str], images: list[Path]) -> dict[str, list[Stopwatch]]:
    needed = [job for job in JOBS if job in jobs or job in map(NEEDS.get, jobs)]
    watches = {job: [] for job in needed}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PHOTOTRACE_HOME=f"{scratch}/home", PHOTOTRACE_DATABASE_URL="")
        with INTERFACES[through]() as ready:
            for turn in range(len(TURNS)):
                for job in needed:
                    act = ready(prepared(job, size, turn, images, Path(scratch)))
                    with Stopwatch() as watch:
                        act()
                    watches[job].append(watch)
    return {job: watches[job] for job in jobs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    for name, choices in (("--jobs", JOBS), ("--through", INTERFACES), ("--sizes", IMAGES)):
        parser.add_argument(name, nargs="+", choices=list(choices), default=list(choices))
    options = parser.parse_args()
    images = sorted(options.cases.glob("*/images/*"))
    if len(images) < (most := max(max(IMAGES[size].values()) for size in options.sizes) + 1):
        sys.exit(f"{options.cases} holds fewer than {most} images")
    print(
        "| Job | Images | Through | Cold, s | Warm, s | Cold, processor s | Warm, processor s |",
        "|---" * 7 + "|",
        sep="\n",
    )
    for size in options.sizes:
        for through in options.through:
            for job, watches in measure(through, size, options.jobs, images).items():
                counts = " + ".join(str(n) for one in (NEEDS.get(job), job) if (n := IMAGES[size].get(one)))
                seconds = [one.clock for one in watches] + [one.processor for one in watches]
                print("|", " | ".join([job, counts, through, *(f"{one:.2f}" for one in seconds)]), "|", flush=True)


if __name__ == "__main__":
    main()
