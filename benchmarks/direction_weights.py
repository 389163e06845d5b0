"""Fits the weights of the cues to direction on real edits, and scores them with each source left out.

python benchmarks/direction_weights.py SUITE... --strangers PHOTOS

A case's source is its name up to the last hyphen. The backbone's features are kept in memory between the two passes.
"""

import argparse
import hashlib
from pathlib import Path
from unittest.mock import patch

import numpy as np
from graph_quality import Figures, with_strangers
from sklearn.linear_model import LogisticRegression

from phototrace import build_graph
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.models.backbone import Backbone
from phototrace.provenance.scoring import candidates, direction


def source_of(case: TrueCase) -> str:
    return case.name.rpartition("-")[0]


def true_cues(case: TrueCase) -> list[list[float]]:
    """The cues of each true link that content was asked about, read from its source to its target."""
    names, rows = [], []
    gather, weigh = candidates.gather, candidates.weigh_direction

    def noting_names(photos, *rest):
        names[:] = [photo.file for photo in photos]
        return gather(photos, *rest)

    def noting_cues(ahead, back):
        for first, second in ((ahead, back), (back, ahead)):
            if (names[first.comparison.source], names[first.comparison.target]) in case.edits:
                cues = direction.cues(first, second)
                rows.append([cues[name] for name in direction.WEIGHTS])
        return weigh(ahead, back)

    with patch.multiple(candidates, gather=noting_names, weigh_direction=noting_cues):
        build_graph(case.files)
    return rows


def fitted(cases: list[list[list[float]]]) -> dict[str, float]:
    """Each case counts alike, however many links it has. No cue may count against its own meaning."""
    cues = np.array([row for rows in cases for row in rows])
    weights = np.array([0.5 / len(rows) for rows in cases for _ in rows])
    model = LogisticRegression(fit_intercept=False)
    model.fit(np.vstack([cues, -cues]), np.repeat([1, 0], len(cues)), np.tile(weights, 2))
    return dict(zip(direction.WEIGHTS, model.coef_[0].clip(0).round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--strangers", type=Path, help="unrelated photos, of which each case is given two")
    arguments = parser.parse_args()
    suites = {
        path.name: [with_strangers(x, arguments.strangers) for x in read_cases(path)] for path in arguments.suites
    }
    seen, describe = {}, Backbone.describe

    def remembering(self, pixels, patches):
        if (key := (hashlib.sha256(pixels.tobytes()).digest(), patches)) not in seen:
            seen[key] = describe(self, pixels, patches)
        return seen[key]

    with patch.object(Backbone, "describe", remembering):
        cues = [(source_of(case), true_cues(case)) for cases in suites.values() for case in cases if case.edits]
        print("Fitted to every source:", fitted([rows for _, rows in cues]))
        for name, cases in suites.items():
            figures = Figures()
            for case in cases:
                with patch.dict(direction.WEIGHTS, fitted([rows for one, rows in cues if one != source_of(case)])):
                    figures.add(case, build_graph(case.files))
            print(name, figures)


if __name__ == "__main__":
    main()
