"""Building Normal Rules from millions of captions, and looking them up.

python benchmarks/rules_scale.py CAPTIONS.csv WORK_FOLDER [--captions 4000000]

The captions are those of the CSV file with their nouns exchanged at random, in Visual Genome's layout. Nearly all
differ, which is harder than Visual Genome itself, where many repeat. Give each size an empty
PHOTOTRACE_HOME of its own: the sets in one database share an index.
"""

import argparse
import random
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
from sqlalchemy import text

from phototrace.commonsense.rule_files import read_entries
from phototrace.commonsense.standardise import tag_words
from phototrace.tables import read_table
from phototrace_app.checking import rules
from phototrace_app.checking.rule_building import build_rules
from phototrace_app.checking.rule_sets import reading
from phototrace_app.database import transaction

REGIONS_AN_IMAGE = 50
BATCH = 2000
RULE_SET = "large"


def write_captions(seeds: Path, path: Path, count: int) -> None:
    tagged = [tag_words(row["caption"]) for _, row in islice(read_table(seeds, ["caption"]), 20_000)]
    nouns = [word.text for words in tagged for word in words if word.tag == "NOUN"]
    shapes = [" ".join("{}" if word.tag == "NOUN" else word.text for word in words) for words in tagged]
    chance = random.Random(0)
    region = '{"region_id": 1, "width": 82, "height": 139, "image_id": 1, "phrase": "%s", "y": 57, "x": 421}'
    with path.open("w") as file:
        for image in range(count // REGIONS_AN_IMAGE):
            pool = chance.choices(nouns, k=REGIONS_AN_IMAGE + 20)
            chosen = chance.choices(shapes, k=REGIONS_AN_IMAGE)
            regions = ", ".join(region % shape.format(*pool[n : n + 20]) for n, shape in enumerate(chosen))
            file.write(f'{"," if image else "["}{{"id": {image}, "regions": [{regions}]}}')
        file.write("]")


def timed(work: Callable[[], object]) -> dict[str, float]:
    """Processor time, the database's included, is what the wall time would be with a core to itself."""
    with transaction() as session:
        postmaster = psutil.Process(session.scalar(text("SELECT pg_backend_pid()"))).parent()

    def database_time() -> float:
        total = sum(postmaster.cpu_times()[:4])
        for child in postmaster.children():
            with suppress(psutil.NoSuchProcess):
                total += sum(child.cpu_times()[:2])
        return total

    wall, own, database = time.perf_counter(), time.process_time(), database_time()
    work()
    spent = time.perf_counter() - wall, time.process_time() - own, database_time() - database
    return dict(zip(("wall_s", "python_s", "postgres_s"), (round(one, 2) for one in spent), strict=True))


def look_up_milliseconds(texts: list[str]) -> dict[str, float]:
    """A caption, in batches that each ask for other rules, all of which are there."""
    with reading(RULE_SET) as (_, stored):
        spent = timed(lambda: [stored.look_up(texts[at : at + BATCH]) for at in range(0, len(texts), BATCH)])
    seconds = {"wall_ms": spent["wall_s"], "processor_ms": spent["python_s"] + spent["postgres_s"]}
    return {name: round(1000 * one / len(texts), 4) for name, one in seconds.items()}


def build(captions: Path) -> None:
    print("build", timed(lambda: print(build_rules(captions, rule_set=RULE_SET).model_dump_json())))
    print("peak MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def query(captions: Path) -> None:
    texts = [entry.text for entry in islice(filter(None, read_entries(captions)), 20 * BATCH)]
    for state in ("first", "again", "again"):
        print(f"look-up, {state}", look_up_milliseconds(texts))
    print("add", timed(lambda: rules.add_rule("<animal> <in> <indoors>", "abnormal", RULE_SET)))
    print("search", timed(lambda: rules.search_rules("dog on", rule_set=RULE_SET)))
    print("conflicts", timed(lambda: rules.conflicts(RULE_SET)))
    print("remove", timed(lambda: rules.remove_rule("<animal> <in> <indoors>", "abnormal", RULE_SET)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--captions", type=int, default=4_000_000)
    parser.add_argument("--only", choices=("build", "query"))
    arguments = parser.parse_args()
    file = arguments.folder / f"regions-{arguments.captions}.json"
    if not file.exists():
        arguments.folder.mkdir(parents=True, exist_ok=True)
        write_captions(arguments.seeds, file, arguments.captions)
    if arguments.only != "query":
        build(file)
    if arguments.only != "build":
        query(file)
