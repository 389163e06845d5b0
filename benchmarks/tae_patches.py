"""Edge overlap of `--method tae` with fewer patches an image, which a CPU needs for the Table 1 network.

tae_patches.py CASES [MODEL_FOLDER...] [--patches 100] [--cases 10]

The shipped model is always measured too, on the same keypoints.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

from phototrace.evaluation.cases import read_cases
from phototrace.evaluation.measure import Method, measure
from phototrace.evaluation.summary import NON_NEGATIVE, summarise
from phototrace.models.embedder import load_embedder
from phototrace.provenance.baselines import tae


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--patches", type=int, default=100)
    parser.add_argument("--cases", type=int)
    arguments = parser.parse_args()
    cases = read_cases(arguments.folder)[: arguments.cases]
    for model in (None, *arguments.models):
        with patch.object(tae, "PATCHES", arguments.patches):
            figures = [measure(case, Method("tae", model), case.files)[0] for case in cases]
        eo, seconds = summarise(one.eo for one in figures), summarise((one.seconds for one in figures), NON_NEGATIVE)
        print(f"{load_embedder(model).id}: EO {eo}, seconds a case {seconds}", flush=True)


if __name__ == "__main__":
    main()
