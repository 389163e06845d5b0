"""How `auto` grows with the number and size of images, and a whole cold `phototrace graph`.

python benchmarks/graph_scale.py PHOTOS
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from PIL import Image

from phototrace import build_graph
from phototrace_training.histories.cases import make_cases

USUAL, CASES = 14, 3
LARGE_PIXELS = 24e6


def seconds_a_case(photos: Path, out: Path, size: int, cases: int) -> float:
    make_cases(photos, out, cases, seed=1, size=size)
    folders = sorted(out.glob("*/images"))
    build_graph(sorted(folders[0].iterdir())[:2])  # Loads the models.
    times = []
    for folder in folders:
        start = time.perf_counter()
        build_graph(folder)
        times.append(time.perf_counter() - start)
    return mean(times)


def whole_command(images: Path, scratch: Path) -> str:
    command = [sys.executable, "-m", "phototrace_cli", "graph", str(images), "--out", str(scratch / "report.html")]
    environment, start = os.environ | {"PHOTOTRACE_HOME": str(scratch / "home")}, time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def enlarged(images: Path, out: Path) -> Path:
    out.mkdir()
    for path in images.iterdir():
        image = Image.open(path).convert("RGB")
        zoom = (LARGE_PIXELS / image.width / image.height) ** 0.5
        image.resize((round(image.width * zoom), round(image.height * zoom))).save(out / f"{path.stem}.jpg", quality=92)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="unrelated photos")
    photos = parser.parse_args().photos
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        few = seconds_a_case(photos, scratch / "few", USUAL, 2 * CASES)
        many = seconds_a_case(photos, scratch / "many", 10 * USUAL, CASES)
        print(f"{USUAL} images: {few:.2f} s; {10 * USUAL} images: {many:.2f} s, {many / few:.1f} times as long")
        start, graph = time.perf_counter(), build_graph(photos)
        print(f"{len(graph.nodes)} unrelated photos: {len(graph.links)} links, {time.perf_counter() - start:.1f} s")
        images = scratch / "few/case00000/images"
        print("The command with its report, in a new home:", whole_command(images, scratch))
        print("The same again:", whole_command(images, scratch))
        print("The same at 24 megapixels:", whole_command(enlarged(images, scratch / "large"), scratch))


if __name__ == "__main__":
    main()
