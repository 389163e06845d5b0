"""Bounded load on a `phototrace serve` with default settings, on loopback and in a scratch home.

python benchmarks/serve_load.py CASES SCENARIO... [--seconds 20] [--rounds 2]

CASES is a folder of labelled cases. The scenarios embed, graph, inspect, search and check compare a service with the
library on the same cores; scale, overload and kill try autoscaling, four times the capacity, and a dying replica.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from load_tools import Server, Timing, after, keep_busy, percentiles, rate, serving, statuses, timed, unseen, wait_for

from phototrace.captioning.captioner import open_captioner
from phototrace.evaluation.cases import read_cases
from phototrace.images import ImageFile
from phototrace.parallel import thread_count
from phototrace_serving.deployments import CAPTION_BATCH
from phototrace_serving.replica import thread_environment

Files = Sequence[ImageFile]
CORES = thread_count()
SERVICES = {"embed": "embedding", "graph": "graph", "inspect": "graph", "search": "search", "check": "captioner"}
OVERLOAD_REQUESTS = 2000
GRAPH_IMAGES = 14

captioner = cache(open_captioner)


def in_library(endpoint: str, files: Files) -> int:
    """The graph is not stored and no answer becomes JSON: the service has to do both besides."""
    if endpoint == "embed":
        from phototrace.models.embedder import load_embedder
        from phototrace_serving.embedding import embed_images
        from phototrace_serving.tasks import EmbedOptions

        embed_images([(file, EmbedOptions().patches) for file in files], load_embedder())
    elif endpoint == "graph":
        from phototrace import build_graph

        build_graph(files)
    elif endpoint == "inspect":
        from phototrace import inspect_image

        inspect_image(files)
    elif endpoint == "search":
        from phototrace_app.archive.search import search

        list(search(files))
    else:
        from phototrace_app.checking.checks import check_images

        list(check_images(files, captioner=captioner()))
    return 200


def warm_up(endpoint: str, files: Files) -> None:
    import cv2

    cv2.setNumThreads(thread_count())
    in_library(endpoint, files)


def library_process(endpoint: str, inputs: Sequence[Files], seconds: float, ready: threading.Barrier) -> float:
    ready.wait()
    together = CAPTION_BATCH if endpoint == "check" else 1  # The service batches its requests' photos too.
    calls = [
        [file for files in inputs[at : at + together] for file in files]
        for at in range(0, len(inputs) - together + 1, together)
    ]
    return together * rate(keep_busy(partial(in_library, endpoint), calls, 1, after(seconds)))


@contextmanager
def library(endpoint: str, inputs: Sequence[Files], seconds: float) -> Iterator[Callable[[], float]]:
    """Measures its rate at its best: a process for each core, or for the captioner one process on all of them."""
    processes, spawn = 1 if endpoint == "check" else CORES, multiprocessing.get_context("spawn")
    os.environ.update(thread_environment(CORES // processes))
    first = endpoint, unseen(inputs[0])
    with spawn.Manager() as manager, ProcessPoolExecutor(processes, spawn, warm_up, first) as pool:
        work = partial(library_process, endpoint, inputs, seconds, manager.Barrier(processes))
        yield lambda: sum(one.result() for one in [pool.submit(work) for _ in range(processes)])


def poster(server: Server, endpoint: str) -> Callable[[Files], int]:
    return lambda files: server.send(f"/v1/{endpoint}", files)[0]


def at_full_size(server: Server, endpoint: str, inputs: Sequence[Files], seconds: float) -> list[Timing]:
    """Three clients a core load the service until its replicas have risen, and then afresh to be timed."""
    load = partial(keep_busy, poster(server, endpoint), inputs, 3 * CORES)
    replicas = 1 if endpoint == "check" else CORES
    if server.replicas(SERVICES[endpoint]) < replicas:
        with ThreadPoolExecutor(1) as pool:
            rise = pool.submit(wait_for, lambda: server.replicas(SERVICES[endpoint]) == replicas)
            rising = load(rise.done)
        print(f"{endpoint}: {replicas} replicas after {rise.result():.0f} s; statuses {statuses(rising)}")
    return load(after(seconds))


def throughput(endpoint: str, rounds: int, server: Server, inputs: Sequence[Files], seconds: float) -> None:
    direct, served, timings = [], [], []
    with library(endpoint, inputs, seconds) as library_rate:
        for _ in range(rounds):  # Taking turns, since a shared machine's speed drifts.
            direct.append(library_rate())
            timings += (more := at_full_size(server, endpoint, inputs, seconds))
            served.append(rate(more))
            print(f"{endpoint}: in this round, library {direct[-1]:.2f}/s and HTTP {served[-1]:.2f}/s")
    print(f"{endpoint}: library {mean(direct):.2f}/s, HTTP {mean(served):.2f}/s ({mean(served) / mean(direct):.0%})")
    print(f"{endpoint}: under load {percentiles(timings)}; statuses {statuses(timings)}")


def scale(server: Server, inputs: Sequence[Files], seconds: float) -> None:
    at_full_size(server, "embed", inputs, seconds)
    timings, start = [], time.monotonic()
    while server.replicas("embedding") > 1 and time.monotonic() < start + 120:
        timings.append(timed(poster(server, "embed"), inputs[0]))
        time.sleep(1)
    fall, left = time.monotonic() - start, server.replicas("embedding")
    print(f"scale: {left} replica after {fall:.0f} s of a request a second; statuses {statuses(timings)}")


def overload(server: Server, inputs: Sequence[Files], seconds: float) -> None:
    """Requests go out on a schedule, whether or not earlier ones have been answered."""
    capacity = rate(at_full_size(server, "embed", inputs, seconds))
    sent, memory, start = [], [], time.monotonic()
    with ThreadPoolExecutor(64 * CORES) as pool:
        for number, files in enumerate(islice(cycle(inputs), OVERLOAD_REQUESTS), 1):
            time.sleep(max(0.0, start + number / (4 * capacity) - time.monotonic()))
            sent.append(pool.submit(timed, poster(server, "embed"), files))
            if number % (OVERLOAD_REQUESTS // 5) == 0:
                memory.append(pool.submit(server.megabytes))
        end = time.monotonic()
    timings = [one.result() for one in sent]
    print(f"overload: {len(sent) / (end - start):.0f}/s offered, {rate(timings):.1f}/s answered")
    for status in sorted({timing.status for timing in timings}):
        print(f"overload: {status}: {percentiles([timing for timing in timings if timing.status == status])}")
    print("overload: memory after each fifth, MB:", *(f"{one.result():.0f}" for one in memory))


def kill(server: Server, inputs: Sequence[Files], _seconds: float) -> None:
    cases_before = len(server.get("/v1/cases?limit=1000"))
    jobs = [json.loads(server.send("/v1/graph?job=true", files)[1])["url"] for files in inputs]
    wait_for(lambda: any(server.get(job)["status"] == "finished" for job in jobs))
    for replica in (killed := server.processes("ServeReplica:phototrace-graph")):
        replica.kill()
    left = [server.get(job) for job in jobs]
    wait_for(lambda: all(server.get(job)["finished_at"] for job in jobs))
    print(f"kill: {len(killed)} replica(s) killed with jobs {dict(Counter(job['status'] for job in left))}")
    stored = len(server.get("/v1/cases?limit=1000")) - cases_before
    print(f"kill: then {dict(Counter(server.get(job)['status'] for job in jobs))}, {stored} cases stored")


def main() -> None:
    trials = {trial.__name__: trial for trial in (scale, overload, kill)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("scenarios", nargs="+", choices=[*SERVICES, *trials])
    parser.add_argument("--seconds", type=float, default=20, help="How long each rate is measured.")
    parser.add_argument("--rounds", type=int, default=2, help="How often the library and a service take turns.")
    options = parser.parse_args()
    scenarios = {name: partial(throughput, name, options.rounds) for name in SERVICES} | trials
    cases = [case.files for case in read_cases(options.cases)[:10]]
    photos, graphs = [files[:1] for files in cases], [cases[0][:GRAPH_IMAGES]] * 6
    inputs = {"graph": graphs, "kill": graphs}
    with tempfile.TemporaryDirectory() as os.environ["PHOTOTRACE_HOME"], serving() as server:
        for name in options.scenarios:
            for files in cases if name == "search" and not server.get("/v1/collections") else ():
                server.send("/v1/index", files)
            scenarios[name](server, inputs.get(name, photos), options.seconds)


if __name__ == "__main__":
    main()
