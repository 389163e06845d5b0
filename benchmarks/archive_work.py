"""Two jobs on an archive, timed in seconds on the clock and on the processor, the database's included.

viral     hides a composite's host and donor among its near-copies, and investigates one more copy.
families  sorts labelled cases that lie among distractors, and scores the pairs that hold a case's image.

Run it in a new PHOTOTRACE_HOME.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import networkx as nx
from load_tools import Stopwatch
from PIL import Image, ImageDraw, ImageEnhance

from phototrace.reports.investigation_words import conclusion
from phototrace_app.archive.families import list_families, sort_families
from phototrace_app.archive.indexing import index
from phototrace_app.database import database
from phototrace_app.investigate import investigate


@contextmanager
def timed(what: str) -> Iterator[None]:
    with Stopwatch() as watch:
        yield
    print(f"{what}: {watch}")


def near_copy(image: Image.Image, path: Path, chance: random.Random) -> Path:
    """Resized and saved again; half are also trimmed, and a third brightened or darkened."""
    if chance.random() < 1 / 2:
        left, top, right, bottom = (chance.uniform(0, 0.04) * side for side in image.size * 2)
        image = image.crop((left, top, image.width - right, image.height - bottom))
    if chance.random() < 1 / 3:
        image = ImageEnhance.Brightness(image).enhance(chance.uniform(0.9, 1.1))
    scale = chance.uniform(0.6, 1)
    image.resize([round(side * scale) for side in image.size]).save(path, quality=chance.randint(50, 95))
    return path


def viral(host: Path, donor: Path, copies: list[int]) -> None:
    sources = {"host.jpg": Image.open(host).convert("RGB"), "donor.jpg": Image.open(donor).convert("RGB")}
    composite, whole = sources["host.jpg"].copy(), sources["donor.jpg"]
    piece = whole.crop([side * share for share in (0.3, 0.7) for side in whole.size])
    ImageDraw.Draw(mask := Image.new("L", piece.size)).ellipse((0, 0, *piece.size), 255)
    composite.paste(piece, (composite.width // 8, composite.height // 3), mask)
    for count in copies:
        with tempfile.TemporaryDirectory() as place:
            (archive := Path(place, "archive")).mkdir()
            chance = random.Random(0)
            suspect = near_copy(composite, Path(place, "suspect.jpg"), chance)
            for name, image in sources.items():
                image.save(archive / name, quality=95)
            for number in range(count):
                near_copy(composite, archive / f"copy{number}.jpg", chance)
            with timed(f"index, {count} copies"):
                index(archive, f"viral{count}", workers=0)
            with timed(f"investigate, {count} copies"):
                found = investigate(suspect, f"viral{count}", check=False)
        print("files in each result:", sorted(match.count for match in found.search.matches))
        print("sources found:", sorted(sources.keys() & {file.name for file in found.files}))
        print("\n".join(conclusion(found)))


def true_families(case: Path) -> Iterator[set[str]]:
    truth = json.loads((case / "truth.json").read_text())
    versions = nx.empty_graph(len(truth["nodes"]))
    versions.add_edges_from((x["source"], x["target"]) for x in truth["links"] if "donor" not in x["op"].lower())
    for members in nx.connected_components(versions):
        yield {str(case / "images" / truth["nodes"][at]["file"]) for at in members}


def families(cases: Path, distractors: Path | None) -> None:
    folders = sorted(path.parent for path in cases.absolute().glob("*/truth.json"))
    true = [family for case in folders for family in true_families(case)]
    labelled = set().union(*true)
    with timed("index"):
        report = index([*(case / "images" for case in folders), *filter(None, [distractors])], "families", workers=0)
    with timed(f"families, {report.images} images"):
        sort_families("families", workers=0)
        found = list_families("families")
    wanted = {pair for family in true for pair in combinations(sorted(family), 2)}
    given = {
        pair for one in found if labelled & {*one.files} for pair in combinations(one.files, 2) if labelled & {*pair}
    }
    right = len(given & wanted)
    print(f"pairwise precision {right / len(given):.3f}, recall {right / len(wanted):.3f}, of {len(wanted)} pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = parser.add_subparsers(required=True)
    (one := jobs.add_parser("viral")).set_defaults(job=viral)
    one.add_argument("host", type=Path)
    one.add_argument("donor", type=Path)
    one.add_argument("--copies", type=int, nargs="+", default=[15, 2000])
    (other := jobs.add_parser("families")).set_defaults(job=families)
    other.add_argument("cases", type=Path)
    other.add_argument("--distractors", type=Path)
    arguments = vars(parser.parse_args())
    database()
    arguments.pop("job")(**arguments)


if __name__ == "__main__":
    main()
