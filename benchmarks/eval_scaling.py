"""How much faster `eval graph` is on two workers than on one, at one thread each.

python benchmarks/eval_scaling.py CASES [--method sift]
"""

import argparse
import os
import time
from pathlib import Path

from phototrace_app.compute.cluster import cluster
from phototrace_app.database import database
from phototrace_app.evaluating.eval_graph import choose_methods, evaluate_graphs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--method", default="sift")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    database()
    seconds = {}
    for workers in (1, 2):
        start = time.perf_counter()
        with cluster():
            started = time.perf_counter()
            [result] = evaluate_graphs(options.cases, choose_methods([options.method]), workers=workers, fresh=True)
            evaluating = time.perf_counter() - started
        seconds[workers] = evaluating, time.perf_counter() - start
        print(
            f"{workers} worker(s): {result.done} cases, {result.failed} failed, EO {result.eo}, "
            f"{result.seconds} s a case, "
            f"{seconds[workers][0]:.1f} s; {seconds[workers][1]:.1f} s with Ray's start and stop"
        )
    running, whole = (one / two for one, two in zip(seconds[1], seconds[2], strict=True))
    print(f"Speed-up: {running:.2f}; {whole:.2f} with Ray's start and stop")


if __name__ == "__main__":
    main()
