"""Bringing a collection up to date with files. Each batch is one transaction, so a rerun resumes."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from phototrace.errors import InputError, NotFoundError
from phototrace.images import ImageFile, ImageSources, Skipped, find_images
from phototrace.images.files import listed
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent, tracked
from phototrace.retrieval.entries import HashedFile, SketchedImage, describe, identify, stamp_of
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.results import Collection, IndexReport
from phototrace.retrieval.sketch import Sketch, decode_view
from phototrace_app.archive.crowds import IMAGES_A_STEP, fold_next
from phototrace_app.archive.search_model import current_model
from phototrace_app.database import database, transaction
from phototrace_db import collection_index, collections
from phototrace_db.collection_tables import ImageRow

DEFAULT_COLLECTION = "default"
MAX_NAME_LENGTH = 100
RAY_FROM_IMAGES = 2000
IMAGES_A_BATCH = 64
IMAGES_A_TASK = 16
FILES_A_BATCH = 500
SETTLE_FROM_IMAGES = 50


def index(
    sources: ImageSources,
    collection: str = DEFAULT_COLLECTION,
    *,
    prune: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> IndexReport:
    """Add what is new and follow what has moved. Files that have gone are counted, and forgotten only by `prune`.

    With no sources, it only rebuilds after a change of model. `workers` is the number of Ray workers: 0 keeps the
    work in this process, and None does so unless there is a lot of it.
    """
    given, run = listed(sources), _Run(collection, progress)
    paths = [one for one in given if isinstance(one, str | os.PathLike)]
    unplugged = [path for path in paths if not os.path.lexists(path) and run.held_under([path])]
    files = [_absolute(file) for file in find_images([one for one in given if one not in unplugged])]
    if given and not files and not run.held_under(paths):
        raise InputError("found no files to index")
    run.prepare(create=bool(files))
    run.rebuild()
    run.fold(progress)
    run.add(run.put_known(run.identify(run.changed(files))), workers)
    run.note_missing(paths, files, prune)
    return run.finish()


def remove(names: Iterable[str | os.PathLike[str]], collection: str = DEFAULT_COLLECTION) -> IndexReport:
    """Forget files, folders or uploads. The files themselves are not touched."""
    run = _Run(collection, silent)
    with run.writer() as writer:
        locations: list[bytes] = []
        for name in names:
            held = list(collections.stamps_under(writer.session, writer.collection, _location(name)))
            held = held or collections.uploads_named(writer.session, writer.collection, os.fspath(name))
            if not held:
                raise NotFoundError(f"the collection {collection!r} holds nothing at {name}")
            locations += held
    run.forget(locations)
    return run.finish()


def drop_collection(name: str) -> None:
    with transaction() as session:
        collections.drop_collection(session, checked_name(name))


def list_collections() -> list[Collection]:
    with transaction() as session:
        return collections.list_collections(session, current_model())


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"a collection's name must have 1 to {MAX_NAME_LENGTH} printable characters")
    return name


class _Run:
    def __init__(self, name: str, progress: Progress) -> None:
        self.name, self.progress, self.model = checked_name(name), progress, current_model()
        self.report = IndexReport(collection=name)
        self.unusable: list[ImageFile] = []
        self.folded = 0

    @contextmanager
    def writer(self) -> Iterator[collections.CollectionWriter]:
        with transaction() as session:
            yield collections.CollectionWriter(session, self.name, self.model)

    def prepare(self, create: bool) -> None:
        with transaction() as session:
            if create:
                collections.create_collection(session, self.name, self.model)
            collections.adopt_model(session, self.name, self.model)

    def rebuild(self) -> None:
        with self.writer() as writer:
            stale = collections.stale_images(writer.session, writer.collection)
        for batch in _batches(stale, IMAGES_A_BATCH):
            with transaction() as session:
                rows = collections.images_by_id(session, batch)
                paths = {
                    image: HashedFile.path_at(at) for image, *_, at in collections.images_with_files(session, batch)
                }
            renewed = map_threads(partial(_describe_again, paths=paths, model=self.model), rows)
            with self.writer() as writer:
                writer.renew_images({row.id: one for row, one in zip(rows, renewed, strict=True)})
            self.report.rebuilt += len(rows)
            self.progress("Rebuilding for a new model", self.report.rebuilt, len(stale))

    def changed(self, files: list[ImageFile]) -> list[ImageFile]:
        """Uploads, and the files that are not as they were when they were last indexed."""
        changed = []
        for batch in _batches(files, FILES_A_BATCH):
            locations = {file.name: os.fsencode(file.content) for file in batch if isinstance(file.content, Path)}
            with transaction() as session:
                collection = collections.find_collection(session, self.name)
                stamps = collections.stamps_at(session, collection, list(locations.values()))
            changed += [file for file in batch if stamps.get(locations.get(file.name, b"")) != stamp_of(file)]
        self.report.unchanged = len(files) - len(changed)
        return changed

    def identify(self, files: list[ImageFile]) -> list[HashedFile]:
        identified = map_threads(identify, files, "Hashing files", self.progress)
        for file, one in zip(files, identified, strict=True):
            if isinstance(one, Skipped):
                self._skip(file, one.reason)
        return [one for one in identified if isinstance(one, HashedFile)]

    def put_known(self, entries: list[HashedFile]) -> list[HashedFile]:
        """Files whose content the collection holds need no describing. Returns the others."""
        new = []
        for batch in _batches(entries, FILES_A_BATCH):
            with self.writer() as writer:
                fresh, unknown = writer.put_files(batch)
                moved = writer.remove_files(writer.former_places(fresh))
            self._count(len(batch) - len(unknown), len(fresh), moved)
            new += unknown
        return new

    def add(self, entries: list[HashedFile], workers: int | None) -> None:
        twins = defaultdict(list)
        for entry in entries:
            twins[entry.sha256].append(entry)
        distinct, done = [same[0] for same in twins.values()], 0
        over_ray = workers or (workers is None and len(distinct) >= RAY_FROM_IMAGES)
        for batch in self._describe_over_ray(distinct, workers) if over_ray else self._describe_here(distinct):
            described = [one for one in batch.values() if isinstance(one, SketchedImage)]
            files = [entry for one in described for entry in twins[one.sha256]]
            with self.writer() as writer:
                writer.add_images(described)
                fresh, _ = writer.put_files(files)
            reasons = {sha256: one.reason for sha256, one in batch.items() if isinstance(one, Skipped)}
            for entry in (entry for sha256 in reasons for entry in twins[sha256]):
                self._skip(entry.file, reasons[entry.sha256])
            self._count(len(files), len(fresh))
            self.fold(silent)
            self.progress("Indexing", done := done + len(batch), len(distinct))

    def fold(self, progress: Progress) -> None:
        looked = 0
        while True:
            with self.writer() as writer:
                some, folded = fold_next(writer)
            self.folded += folded
            if some < IMAGES_A_STEP:
                return
            progress("Looking for near-copies", looked := looked + some, 0)

    def held_under(self, paths: Sequence[str | os.PathLike[str]]) -> set[bytes]:
        with suppress(NotFoundError), transaction() as session:
            collection = collections.find_collection(session, self.name)
            return {at for path in paths for at in collections.stamps_under(session, collection, _location(path))}
        return set()

    def note_missing(self, paths: Sequence[str | os.PathLike[str]], files: list[ImageFile], prune: bool) -> None:
        """A deleted file looks just like one on a disk that is unplugged. Only an overwritten one is surely gone."""
        held, found = self.held_under(paths), _locations(files)
        unusable = {at: file for at, file in _locations(self.unusable).items() if at in held}
        overwritten = {at for at, file in unusable.items() if self._is_overwritten(file)}
        missing = {at for at in held - found.keys() if not os.access(at, os.R_OK)} | (unusable.keys() - overwritten)
        self.report.missing = 0 if prune else len(missing)
        self.forget(sorted(overwritten | missing if prune else overwritten))

    def _is_overwritten(self, file: ImageFile) -> bool:
        with suppress(OSError), transaction() as session:
            held = collections.files_of(session, file.sha256()).get(self.name, [])
            return not _locations([file]).keys() & held
        return False

    def _count(self, files: int, fresh: int, moved: int = 0) -> None:
        self.report.unchanged += files - fresh
        self.report.added += fresh - moved
        self.report.moved += moved

    def forget(self, locations: list[bytes]) -> None:
        batches = _batches(locations, FILES_A_BATCH)
        for batch in tracked(batches, "Removing", len(batches), self.progress) if batches else ():
            with self.writer() as writer:
                self.report.removed += writer.remove_files(batch)

    def finish(self) -> IndexReport:
        with transaction() as session:
            self.report.images = collections.find_collection(session, self.name).images
        if self.report.added + self.report.rebuilt + self.folded >= SETTLE_FROM_IMAGES:
            collection_index.settle(database().engine, self.folded >= SETTLE_FROM_IMAGES)
        return self.report

    def _skip(self, file: ImageFile, reason: str) -> None:
        self.unusable.append(file)
        self.report.skipped.append(Skipped(file=file.name, reason=reason))

    def _describe_here(self, entries: list[HashedFile]) -> Iterator[dict[str, SketchedImage | Skipped]]:
        for batch in _batches(entries, IMAGES_A_BATCH):
            yield _describe_all(batch, self.model)

    def _describe_over_ray(
        self, entries: list[HashedFile], workers: int | None
    ) -> Iterator[dict[str, SketchedImage | Skipped]]:
        from phototrace_app.compute.spread import spread

        tasks = ([_with_content(entry) for entry in batch] for batch in _batches(entries, IMAGES_A_TASK))
        for outcome in spread(partial(_describe_all, model=self.model), tasks, workers) if entries else ():
            yield outcome.value or {one.sha256: Skipped(file="", reason=str(outcome.error)) for one in outcome.item}


def _describe_all(entries: Sequence[HashedFile], model: SearchModel) -> dict[str, SketchedImage | Skipped]:
    with threadpool_limits(1, "blas"):  # The work is already spread over threads.
        described = map_threads(partial(describe, model=model), entries)
    return {entry.sha256: one for entry, one in zip(entries, described, strict=True)}


def _describe_again(row: ImageRow, paths: dict[int, Path | None], model: SearchModel) -> SketchedImage:
    """From the file if it is still there, or else from the stored view, so that a new model loses no image."""
    path = paths.get(row.id)
    described = describe(HashedFile(ImageFile("", path), "", row.sha256), model) if path else None
    if isinstance(described, SketchedImage):
        return described
    sketch = Sketch.of_view(decode_view(row.view), model)
    return replace(SketchedImage.of(sketch, row.sha256, row.width, row.height), view=row.view)


def _with_content(entry: HashedFile) -> HashedFile:
    """Workers need not see the driver's disks. A file that has just vanished goes as a path, and is skipped."""
    try:
        return replace(entry, file=ImageFile(entry.file.name, entry.file.read()))
    except OSError:
        return entry


def _absolute(file: ImageFile) -> ImageFile:
    return replace(file, content=Path(os.fsdecode(_location(file.content)))) if isinstance(file.content, Path) else file


def _locations(files: Iterable[ImageFile]) -> dict[bytes, ImageFile]:
    return {os.fsencode(file.content): file for file in files if isinstance(file.content, Path)}


def _location(path: str | os.PathLike[str]) -> bytes:
    return os.fsencode(os.path.normpath(Path(path).absolute()))


def _batches[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
