"""The search beside perceptual hash and DINOv2-small nearest neighbours, on the same cases, distractors and probes.

python benchmarks/search_peers.py quality CASES DISTRACTORS --collection NAME --cache FOLDER
python benchmarks/search_peers.py speed PHOTOS [--images 150]
"""

import argparse
import io
import time
from functools import cache, partial
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image

from phototrace.evaluation.search import DEPTHS, MAIN_DEPTH, SearchFigures, Trial
from phototrace.images import find_images
from phototrace.outputs import write_output
from phototrace_app.archive.indexing import drop_collection, index
from phototrace_app.evaluating.eval_search import evaluate_search, hidden_cases

BATCH = 16
SAVE_EVERY = 8 * BATCH


@cache
def stock_dinov2():
    from transformers import AutoImageProcessor, AutoModel

    name = "facebook/dinov2-small"
    return AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name).eval()


def dinov2(paths, bfloat16=False):
    import torch

    (processor, model), vectors = stock_dinov2(), []
    for start in range(0, len(paths), BATCH):
        images = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, bfloat16):
            vectors += list(model(**processor(images=images, return_tensors="pt")).pooler_output.float().numpy())
    return vectors


def perceptual_hash(paths):
    """As signs, so that cosine ranks them as Hamming distance does."""
    return [imagehash.phash(Image.open(path)).hash.ravel() * 2.0 - 1 for path in paths]


def vectors_of(paths, describe, file):
    """Kept in `file` as they are made, so that a rerun resumes."""
    known = dict(zip(map(Path, np.load(file)["paths"]), np.load(file)["vectors"], strict=True)) if file.exists() else {}
    new = [path for path in paths if path not in known]
    for start in range(0, len(new), SAVE_EVERY):
        batch = new[start : start + SAVE_EVERY]
        known |= dict(zip(batch, describe(batch), strict=True))
        np.savez(saved := io.BytesIO(), paths=list(map(str, known)), vectors=list(known.values()))
        write_output(file, saved.getvalue())
    vectors = np.array([known[path] for path in paths], np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def nearest_neighbours(cases, paths, vectors):
    trials = []
    for case in cases:
        order = np.argsort(-vectors @ vectors[paths.index(case.folder / case.probe)], kind="stable")
        trials.append(Trial.of(case, case.probe, [paths[at] for at in order[: max(DEPTHS) + 1]], 0))
    return SearchFigures.of(trials, len(paths))


def quality(args):
    with hidden_cases(args.cases, [args.distractors], collection=args.collection) as world:
        results = {"phototrace": evaluate_search(world)}
    own = [file.content for case in world.cases for file in case.files]
    others = [file.content for file in find_images(args.distractors)]
    for name, peer, paths in (
        ("perceptual_hash", perceptual_hash, own + others),
        ("dinov2", partial(dinov2, bfloat16=args.bfloat16), own + others[: args.dinov2_distractors]),
    ):
        results[name] = nearest_neighbours(world.cases, paths, vectors_of(paths, peer, args.cache / f"{name}.npz"))
    for name, figures in results.items():
        recalls = " ".join(f"{figures.recall[depth].mean:.3f}" for depth in DEPTHS)
        print(
            f"{name:16} {figures.images} images; recall at {DEPTHS}: {recalls}; missed {figures.missed} of "
            f"{figures.wanted}; donors {figures.donor_recall[MAIN_DEPTH]:.3f} of {figures.donors}"
        )
    print(f"phototrace: {results['phototrace'].unrelated} of {results['phototrace'].matches} matches are unrelated")


def speed(args):
    """Both start warm. Ours includes hashing and storing in Postgres; the peer's stores nothing."""
    paths = [file.content for file in find_images(args.photos)]
    for name, work in (("phototrace", lambda some: index(some, "benchmark")), ("dinov2", dinov2)):
        work(paths[-2:])
        started = time.perf_counter()
        work(paths[: args.images])
        print(f"{name:12} {(time.perf_counter() - started) / args.images * 1000:.1f} ms an image")
    drop_collection("benchmark")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("quality")
    command.add_argument("cases", type=Path)
    command.add_argument("distractors", type=Path)
    command.add_argument("--collection")
    command.add_argument("--cache", type=Path, required=True)
    command.add_argument("--bfloat16", action="store_true", help="Quicker for DINOv2, on a CPU that has it.")
    command.add_argument("--dinov2-distractors", type=int, help="Spare DINOv2 the rest, which can only help it.")
    command.set_defaults(run=quality)
    command = commands.add_parser("speed")
    command.add_argument("photos", type=Path)
    command.add_argument("--images", type=int, default=150)
    command.set_defaults(run=speed)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
