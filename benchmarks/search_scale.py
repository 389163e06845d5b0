"""The search in collections larger than there are photos for.

    python benchmarks/search_scale.py postings CASES --collection NAME --images 54000 1000000 [--sparse-from 200000]
    python benchmarks/search_scale.py vectors --collection NAME --images 1000000

NAME holds the cases and real distractors (`phototrace eval search --collection NAME`), and is not changed. Made-up
images are added in a scratch schema. Their postings are the distractors' with a sixteenth of the bits flipped and the
poses shuffled; when one is shortlisted, a real distractor is read and verified in its place.

From --sparse-from images, every posting is made but only those in the ranges that the searches read are stored. Rows
read, false hits and recall are then those of the full index, but its depth and its cache misses are not.
"""

import argparse
import io
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sqlalchemy import select, text

from phototrace.evaluation.cases import read_cases
from phototrace.evaluation.search import MAIN_DEPTH, SearchFigures, Trial
from phototrace.images import load_photo
from phototrace.search.codes import CODE_BITS, postings, prefix_bits
from phototrace.search.entries import Entry
from phototrace.search.relatives import find_relatives
from phototrace.search.sketch import LOAD_SIDE, POINT, QUERY, VECTOR_LENGTH, Sketch
from phototrace_app.database import transaction
from phototrace_app.search_model import current_model
from phototrace_db.collection_index import BREADTH, PostgresIndex
from phototrace_db.collection_tables import FileRow, ImageRow
from phototrace_db.collections import find_collection

MADE_UP = 10**9
"""Made-up images are numbered from here."""
IN_SCRATCH = text("SET LOCAL search_path = grown, public")
rng = np.random.default_rng(0)


class GrownIndex(PostgresIndex):
    def __init__(self, session, collection, images, stand_ins):
        super().__init__(session, collection)
        self.size, self.stand_ins, self.probed, self.seconds = images, stand_ins, [], 0

    @property
    def images(self):
        return self.size

    def look_up(self, probes):
        self.probed.append(probes.codes >> CODE_BITS - probes.prefix)
        started = time.perf_counter()
        hits = super().look_up(probes)
        self.seconds += time.perf_counter() - started
        return hits

    def read(self, images):
        real = {image: self.stand_ins[image % len(self.stand_ins)] if image >= MADE_UP else image for image in images}
        packed = super().read(list(real.values()))
        return {image: packed[real[image]] for image in images}


@contextmanager
def scratch_schema(name):
    with transaction() as session:
        session.execute(text(f"DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}"))
    try:
        yield
    finally:
        with transaction() as session:
            session.execute(text(f"DROP SCHEMA {name} CASCADE"))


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


class Trials:
    def __init__(self, cases, name):
        self.cases, self.model = read_cases(cases), current_model()
        own = {file.content for case in self.cases for file in case.files}
        with transaction() as session:
            self.collection = find_collection(session, name)
            query = select(ImageRow.id, ImageRow.points, FileRow.location).join(FileRow)
            rows = session.execute(query.where(ImageRow.collection_id == self.collection.id)).all()
        self.paths = {row.id: Entry.path_at(row.location) for row in rows}
        self.distractors = sorted({image for image, path in self.paths.items() if path not in own})
        posted = {row.id: postings(np.frombuffer(row.points, POINT), self.model) for row in rows}
        self.codes, self.poses = map(np.concatenate, zip(*posted.values(), strict=True))
        self.owners = np.repeat(list(posted), [len(codes) for codes, _ in posted.values()])

    def search(self, images):
        trials, probed, in_index = [], [], []
        with transaction() as session:  # Warms the index.
            session.execute(IN_SCRATCH)
            session.execute(text("SET LOCAL enable_seqscan = off; SELECT count(*) FROM collection_postings"))
        for case in self.cases:
            started = time.perf_counter()
            [probe] = [file for file in case.files if file.name == case.probe]
            query = Sketch.of(load_photo(probe, LOAD_SIDE).pixels, self.model, QUERY)
            with transaction() as session:
                session.execute(IN_SCRATCH)
                index = GrownIndex(session, self.collection, images, self.distractors)
                found = find_relatives(index, query, MAIN_DEPTH + 1)
            paths = [self.paths.get(one.image, Path(f"made-up/{one.image}")) for one in found]
            trials.append(Trial.of(case, case.probe, paths, time.perf_counter() - started))
            probed += index.probed
            in_index.append(index.seconds)
        return SearchFigures.of(trials, images), np.concatenate(probed), np.median(in_index)

    def made_up(self, images):
        """Codes, owners and poses, in rounds of as many images as there are distractors."""
        pool, count = np.isin(self.owners, self.distractors), len(self.distractors)
        codes, poses = self.codes[pool], rng.permutation(self.poses[pool])
        flips = np.bitwise_and.reduce(rng.integers(1 << CODE_BITS, size=(4, len(codes))))
        owners = rng.integers(count, size=len(codes))
        for made in range(0, images - self.collection.images, count):
            shift = rng.integers(len(codes))
            yield codes ^ np.roll(flips, shift), np.roll(owners, shift) + MADE_UP + made, np.roll(poses, shift)

    def grow(self, images, sparse):
        prefix = prefix_bits(images)
        if sparse:
            wanted = np.zeros(1 << prefix, bool)
            wanted[self.search(images)[1]] = True
        with transaction() as session:
            session.execute(text("CREATE UNLOGGED TABLE grown.collection_postings (LIKE public.collection_postings)"))
            self._store(session, self.codes, self.owners, self.poses)
            for batch in self.made_up(images):
                kept = wanted[batch[0] >> CODE_BITS - prefix] if sparse else slice(None)
                self._store(session, *(column[kept] for column in batch))
            # Random insertions leave a B-tree about 70% full.
            session.execute(
                text("CREATE INDEX ON grown.collection_postings (key, image_id, pose) WITH (fillfactor=70)")
            )
            return session.scalar(
                text("SELECT reltuples FROM pg_class WHERE oid = 'grown.collection_postings'::regclass")
            )

    def _store(self, session, codes, owners, poses):
        keys = self.collection.id << CODE_BITS | codes
        copy(session, "grown.collection_postings", keys.astype(">i8"), owners.astype(">i4"), poses.astype(">i4"))


def measure_postings(args):
    trials = Trials(args.cases, args.collection)
    for images in (trials.collection.images, *args.images):
        with scratch_schema("grown"):
            stored = trials.grow(images, images >= args.sparse_from) if images in args.images else len(trials.codes)
            figures, _, in_index = trials.search(images)
        print(
            f"{images} images, {stored:.0f} postings stored: median {figures.median_seconds:.3f} s ({in_index:.3f} in "
            f"the index), slowest {max(one.seconds for one in figures.trials):.3f} s; missed {figures.missed} of "
            f"{figures.wanted}, donors {figures.donor_recall[MAIN_DEPTH]:.3f}, unrelated {figures.unrelated}",
            flush=True,
        )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def measure_vectors(args):
    """Random vectors with the real ones' covariance; each query is one of them, disturbed to a cosine near 0.95."""
    with transaction() as session:
        held = select(ImageRow.vector).where(ImageRow.collection_id == find_collection(session, args.collection).id)
        real = np.array(session.scalars(held).all())
    vectors = unit(rng.multivariate_normal(real.mean(0), np.cov(real.T), args.images))
    header = np.tile(np.array([VECTOR_LENGTH, 0], ">i2"), (args.images, 1))
    with scratch_schema("scale"):
        with transaction() as session:
            session.execute(text(f"CREATE UNLOGGED TABLE scale.vectors (id int, vector halfvec({VECTOR_LENGTH}))"))
            payload = np.hstack([header.view(np.uint8), vectors.astype(">f2").view(np.uint8)])
            copy(session, "scale.vectors", np.arange(args.images, dtype=">i4"), payload)
            session.execute(
                text("SET LOCAL maintenance_work_mem = '1GB'; SET LOCAL max_parallel_maintenance_workers = 0")
            )
            options = "USING hnsw (vector halfvec_ip_ops) WITH (m = 8, ef_construction = 32)"
            session.execute(text(f"CREATE INDEX nearest ON scale.vectors {options}"))
        with transaction() as session:
            nearest = text("SELECT id FROM scale.vectors ORDER BY vector <#> CAST(:vector AS halfvec) LIMIT 8")
            session.execute(text(f"SET LOCAL hnsw.ef_search = {BREADTH}"))
            seconds, found = [], []
            for at in rng.integers(args.images, size=200):
                query, started = unit(vectors[at] + rng.normal(0, 0.058, VECTOR_LENGTH)), time.perf_counter()
                found.append(at in session.scalars(nearest, {"vector": str(query.tolist())}).all())
                seconds.append(time.perf_counter() - started)
            size = session.scalar(text("SELECT pg_relation_size('scale.nearest')")) / args.images
    print(
        f"{args.images} vectors: {np.median(seconds) * 1000:.1f} ms, recall {np.mean(found):.3f}, {size:.0f} bytes each"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("postings")
    command.add_argument("cases", type=Path)
    command.add_argument("--collection", required=True)
    command.add_argument("--images", type=int, nargs="*", default=[])
    command.add_argument("--sparse-from", type=int, default=200_000)
    command.set_defaults(run=measure_postings)
    command = commands.add_parser("vectors")
    command.add_argument("--collection", required=True)
    command.add_argument("--images", type=int, default=1_000_000)
    command.set_defaults(run=measure_vectors)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
