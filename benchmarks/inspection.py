"""Sets and measures the thresholds of `phototrace inspect`.

calibrate PHOTO...   the thresholds in suspect_regions.py, from genuine photos that no model learnt from
genuine FOLDER...    the share of each folder's photos that is flagged
cases SUITE...       AUC, with each link's later image as forged and each case's first as genuine
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

from phototrace.images import ImageFile, find_images, load_photo
from phototrace.investigation.inspection import WORKING_SIDE
from phototrace.investigation.suspect_regions import FALSE_ALARMS, TRACE_PEAKS, score_of
from phototrace.traces.clones import find_clones
from phototrace.traces.heatmaps import find_traces, peak_of

VARIANTS = 3
CLONE_ALARMS = 0.005
MARGIN = 0.015
"""Held back, because photos from another source are flagged more often than the calibration's."""


def evidence(file):
    pixels = load_photo(file, WORKING_SIDE).pixels
    return find_clones(pixels), find_traces(pixels)


def variants(file, random):
    """The photo as it is, and as it might be after being passed around."""
    yield file
    image = Image.fromarray(load_photo(file, WORKING_SIDE).pixels)
    for _ in range(VARIANTS):
        zoom, content = random.uniform(0.5, 1.2), io.BytesIO()
        resized = image.resize((round(image.width * zoom), round(image.height * zoom)), Image.Resampling.LANCZOS)
        resized.save(content, "JPEG", quality=int(random.integers(60, 96)))
        yield ImageFile(file.name, content.getvalue())


def calibrate(paths):
    random = np.random.default_rng(0)
    found = [evidence(one) for file in find_images(paths) for one in variants(file, random)]
    strengths = [max((clone.strength for clone in clones), default=0) for clones, _ in found]
    peaks = {kind: np.array([peak_of(getattr(traces, kind)) for _, traces in found]) for kind in TRACE_PEAKS}
    usual = {kind: (round(float(one.mean()), 2), round(float(one.std()), 2)) for kind, one in peaks.items()}
    deviations = np.max([(peaks[kind] - mean) / deviation for kind, (mean, deviation) in usual.items()], axis=0)
    print(f"CLONE_THRESHOLD = {np.quantile(strengths, 1 - CLONE_ALARMS):.0f}")
    print(f"TRACE_PEAKS = {json.dumps(usual).replace('[', '(').replace(']', ')')}")
    print(f"TRACE_THRESHOLD = {np.quantile(deviations, 1 - FALSE_ALARMS + CLONE_ALARMS + MARGIN):.2f}")


def scores(files):
    return np.array([score_of(*evidence(file)) for file in files])


def genuine(folders):
    for folder in folders:
        flagged = scores(find_images(folder)) > 0
        print(f"{folder}: {flagged.sum()} of {len(flagged)} flagged ({flagged.mean():.1%})")


def cases(suites):
    for suite in suites:
        earlier, later = set(), set()
        for path in Path(suite).glob("*/truth.json"):
            truth = json.loads(path.read_text())
            files = [path.parent / "images" / node["file"] for node in truth["nodes"]]
            earlier |= {files[link["source"]] for link in truth["links"]}
            later |= {files[link["target"]] for link in truth["links"]}
        first, forged = (scores(find_images(sorted(paths))) for paths in (earlier - later, later))
        auc = roc_auc_score([0] * len(first) + [1] * len(forged), [*first, *forged])
        flagged = f"{(forged > 0).sum()} of {len(forged)} forged and {(first > 0).sum()} of {len(first)} genuine"
        print(f"{suite}: AUC {auc:.3f}; flagged {flagged}")


if __name__ == "__main__":
    {"calibrate": calibrate, "genuine": genuine, "cases": cases}[sys.argv[1]](sys.argv[2:])
