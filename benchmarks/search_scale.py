"""The search in collections larger than there are photos for.

    python benchmarks/search_scale.py grow CASES --collection NAME --images 54000 1000000
    python benchmarks/search_scale.py time CASES --collection NAME --images 54000 1000000
    python benchmarks/search_scale.py recall CASES --collection NAME --images 1000000

NAME holds the cases and real distractors (`phototrace eval search --collection NAME`), and is not changed. `grow` adds
made-up images in a schema for each size, so use a PHOTOTRACE_HOME that you can delete: a million images take 22 GB,
and 8 GB more while they are sorted. Their postings are the distractors' with a sixteenth of the bits flipped and the
poses shuffled; when one is shortlisted, a real distractor is read and verified in its place. Their vectors are random,
with the real ones' covariance. `recall` needs no `grow`: it holds the postings in memory, 4 GB for a million images, so
it shows what is found, and its times are not the database's.
"""

import argparse
import io
import time
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import select, text

from phototrace.evaluation.cases import read_cases
from phototrace.evaluation.search import MAIN_DEPTH, SearchFigures, Trial
from phototrace.images import load_photo
from phototrace.retrieval.codes import CODE_BITS, postings
from phototrace.retrieval.entries import HashedFile
from phototrace.retrieval.relatives import find_relatives
from phototrace.retrieval.sketch import LOAD_SIDE, POINT, VECTOR_LENGTH, Sketch
from phototrace_app.archive.search_model import current_model
from phototrace_app.database import transaction
from phototrace_db.collection_index import BREADTH, MOST_ROWS_A_PROBE, NEAREST, PostgresIndex
from phototrace_db.collection_tables import ImageRow, IndexedFileRow
from phototrace_db.collections import find_collection

MADE_UP = 10**9
"""Made-up images are numbered from here."""
ROWS_A_COPY = 2_000_000
rng = np.random.default_rng(0)


class World:
    def __init__(self, cases, name):
        self.cases, self.model = read_cases(cases), current_model()
        own = {file.content for case in self.cases for file in case.files}
        with transaction() as session:
            self.collection = find_collection(session, name)
            query = select(ImageRow.id, ImageRow.points, ImageRow.vector, IndexedFileRow.location).join(IndexedFileRow)
            self.rows = session.execute(query.where(ImageRow.collection_id == self.collection.id)).all()
        self.paths = {row.id: HashedFile.path_at(row.location) for row in self.rows}
        self.distractors = sorted({image for image, path in self.paths.items() if path not in own})


class GrownIndex(PostgresIndex):
    def __init__(self, session, world, images):
        super().__init__(session, world.collection)
        self.size, self.stand_ins, self.seconds = images, world.distractors, 0

    @property
    def images(self):
        return self.size

    def look_up(self, probes):
        started = time.perf_counter()
        hits = super().look_up(probes)
        self.seconds += time.perf_counter() - started
        return hits

    def read(self, images):
        real = {image: self.stand_ins[image % len(self.stand_ins)] if image >= MADE_UP else image for image in images}
        packed = super().read(list(real.values()))
        return {image: packed[real[image]] for image in images}


class HeldIndex(GrownIndex):
    def __init__(self, session, world, images, columns):
        super().__init__(session, world, images)
        self.columns = columns

    def look_up(self, probes):
        (codes, owners, poses), rest = self.columns, (1 << CODE_BITS - probes.prefix) - 1
        starts = np.searchsorted(codes, probes.codes & ~rest)
        counts = np.minimum(np.searchsorted(codes, probes.codes | rest, "right") - starts, MOST_ROWS_A_PROBE)
        asked = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(asked)) - np.repeat(np.cumsum(counts) - counts - starts, counts)
        hits = np.column_stack([asked, owners[rows], poses[rows], codes[rows]])
        return hits[np.bitwise_count(codes[rows] ^ probes.codes[asked]) <= probes.differing]


def held_postings(world, images):
    """Codes, owners and poses, in order of code."""
    batches = grown_postings(world, images)
    real = next(batches)
    order = np.argsort(real[0])
    made = list(zip(*((codes, owners.astype(np.int32), poses) for codes, owners, poses in batches), strict=True))
    places = np.searchsorted(codes := np.concatenate(made.pop(0)), real[0][order])
    codes = np.insert(codes, places, real[0][order])
    return codes, *(np.insert(np.concatenate(made.pop(0)), places, column[order]) for column in real[1:])


def enter(session, images):
    """The real tables answer for whatever this size's schema lacks."""
    session.execute(text(f"SET LOCAL search_path = grown_{images}, public"))


def copy(session, table, *columns):
    """In Postgres's binary format, from big-endian arrays."""
    fields = [[("", ">i4"), ("", column.dtype, column.shape[1:])] for column in columns]
    rows = np.zeros(len(columns[0]), [("", ">i2"), *(field for pair in fields for field in pair)])
    values = [len(columns), *(value for column in columns for value in (column[:1].nbytes, column))]
    for name, value in zip(rows.dtype.names, values, strict=True):
        rows[name] = value
    stream = io.BytesIO(b"PGCOPY\n\xff\r\n\0" + bytes(8) + rows.tobytes() + b"\xff\xff")
    session.connection().connection.cursor().copy_expert(
        f"COPY {table} FROM STDIN (FORMAT binary, FREEZE)", stream, 2**20
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def grown_postings(world, images):
    """Batches of codes, owners and poses. The made-up ones come in order, which spares Postgres most of its sort."""
    posted = {row.id: postings(np.frombuffer(row.points, POINT), world.model) for row in world.rows}
    codes, poses = map(np.concatenate, zip(*posted.values(), strict=True))
    owners = np.repeat(list(posted), [len(codes) for codes, _ in posted.values()])
    yield codes, owners, poses
    pool, count = codes[np.isin(owners, world.distractors)], images - world.collection.images
    made = np.resize(pool, len(pool) * count // len(world.distractors))
    batches = np.array_split(made, len(made) // ROWS_A_COPY + 1)
    for batch in batches:
        batch ^= np.bitwise_and.reduce(rng.integers(1 << CODE_BITS, size=(4, len(batch))))
    made.sort()
    for batch in batches:
        yield batch, MADE_UP + rng.integers(count, size=len(batch)), rng.choice(poses, len(batch))


def grow_postings(session, world, images):
    session.execute(text("CREATE UNLOGGED TABLE collection_postings (LIKE public.collection_postings)"))
    for codes, owners, poses in grown_postings(world, images):
        keys = world.collection.id << CODE_BITS | codes
        copy(session, "collection_postings", keys.astype(">i8"), owners.astype(">i4"), poses.astype(">i4"))
    # Random insertions leave a B-tree about 70% full.
    session.execute(text("CREATE INDEX posted ON collection_postings (key, image_id, pose) WITH (fillfactor=70)"))


def grow_vectors(session, world, images):
    real = np.array([row.vector for row in world.rows])
    vectors = unit(rng.multivariate_normal(real.mean(0), np.cov(real.T), images)).astype(">f2")
    header = np.tile(np.array([VECTOR_LENGTH, 0], ">i2"), (images, 1))
    session.execute(text(f"CREATE UNLOGGED TABLE vectors (id int, vector halfvec({VECTOR_LENGTH}))"))
    copy(session, "vectors", np.arange(images, dtype=">i4"), np.hstack([header.view("u1"), vectors.view("u1")]))
    session.execute(text("SET LOCAL maintenance_work_mem = '1GB'"))
    options = "USING hnsw (vector halfvec_ip_ops) WITH (m = 8, ef_construction = 32)"
    session.execute(text(f"CREATE INDEX nearest ON vectors {options}"))


def grow(world, sizes):
    for images in sizes:
        with transaction() as session:
            session.execute(text(f"DROP SCHEMA IF EXISTS grown_{images} CASCADE; CREATE SCHEMA grown_{images}"))
            session.execute(text("SET LOCAL max_parallel_maintenance_workers = 0"))
            enter(session, images)
            grow_postings(session, world, images)
            grow_vectors(session, world, images)


def time_searches(world, images, open_index=GrownIndex):
    trials, in_index = [], []
    for case in world.cases:
        started = time.perf_counter()
        [probe] = [file for file in case.files if file.name == case.probe]
        query = Sketch.of_query(load_photo(probe, LOAD_SIDE).pixels, world.model)
        with transaction() as session:
            enter(session, images)
            found = find_relatives(index := open_index(session, world, images), query, MAIN_DEPTH + 1)
        paths = [world.paths.get(one.image, Path(f"made-up/{one.image}")) for one in found]
        trials.append(Trial.of(case, case.probe, paths, time.perf_counter() - started))
        in_index.append(index.seconds)
    figures = SearchFigures.of(trials, images)
    return (
        f"median {figures.median_seconds:.3f} s ({np.median(in_index):.3f} in the postings), slowest "
        f"{max(one.seconds for one in trials):.3f} s; missed {figures.missed} of {figures.wanted}, "
        f"donors {figures.donor_recall[MAIN_DEPTH]:.3f} of {figures.donors}, unrelated {figures.unrelated}"
    )


def time_vectors(session):
    """Each query is a stored vector, disturbed to a cosine near 0.95."""
    nearest = text(f"SELECT id FROM vectors ORDER BY vector <#> CAST(:vector AS halfvec) LIMIT {NEAREST}")
    session.execute(text(f"SET LOCAL hnsw.ef_search = {BREADTH}"))
    seconds, found = [], []
    for image, vector in session.execute(text("SELECT id, CAST(vector AS real[]) FROM vectors WHERE id < 200")).all():
        query, started = unit(vector + rng.normal(0, 0.058, VECTOR_LENGTH)), time.perf_counter()
        found.append(image in session.scalars(nearest, {"vector": str(query.tolist())}).all())
        seconds.append(time.perf_counter() - started)
    return f"median {np.median(seconds) * 1000:.1f} ms, recall {np.mean(found):.3f}"


def measure(world, sizes):
    """The first pass may read from disk; the second finds its pages in memory."""
    sized = text("SELECT reltuples, pg_relation_size(oid) FROM pg_class WHERE oid = CAST(:index AS regclass)")
    for images in (world.collection.images, *sizes):
        for turn in ("first", "second"):
            print(f"{images} images, {turn} pass: {time_searches(world, images)}", flush=True)
        if images in sizes:
            with transaction() as session:
                enter(session, images)
                print(f"{images} vectors: {time_vectors(session)}")
                for index in ("posted", "nearest"):
                    print(
                        index,
                        "holds {:.0f} entries in {} bytes".format(*session.execute(sized, {"index": index}).one()),
                    )


def recall(world, sizes):
    for images in sizes:
        held = partial(HeldIndex, columns=held_postings(world, images))
        print(f"{images} images, in memory: {time_searches(world, images, held)}", flush=True)


def main():
    steps = {"grow": grow, "time": measure, "recall": recall}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--collection", required=True)
    parser.add_argument("--images", type=int, nargs="*", default=[])
    args = parser.parse_args()
    steps[args.step](World(args.cases, args.collection), args.images)


if __name__ == "__main__":
    main()
