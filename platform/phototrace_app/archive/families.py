"""Sorting a whole collection into families. What each step finds is stored, so a rerun does only what is new."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched

from networkx.utils import UnionFind
from threadpoolctl import threadpool_limits

from phototrace.errors import UnavailableError
from phototrace.images import ImageFile
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.results import ArchiveFamily, Holding
from phototrace.retrieval.versions import Shortlist, versions_among, worth_verifying
from phototrace_app.archive.holdings import held_files, holdings, with_short_names
from phototrace_app.archive.indexing import DEFAULT_COLLECTION, RAY_FROM_IMAGES, checked_name
from phototrace_app.archive.search import searchable
from phototrace_app.archive.search_model import current_model
from phototrace_app.cases import Case, analyse, list_cases, load_case
from phototrace_app.database import transaction
from phototrace_db import collection_groups as groups
from phototrace_db import collections
from phototrace_db.collection_index import PostgresIndex

IMAGES_A_STEP = 16
IMAGES_A_QUERY = 5000


def sort_families(
    collection: str = DEFAULT_COLLECTION, workers: int | None = None, progress: Progress = silent
) -> None:
    """`workers` is as for `index`. They verify; the look-ups stay in this process, beside the database."""
    model = current_model()
    with transaction() as session:
        row = searchable(session, collection, model)
        waiting, known = groups.unsorted_images(session, row), _joined(groups.version_pairs(session, row))
    shortlists = (
        _shortlists(collection, batch, model, known) for batch in batched(waiting, IMAGES_A_STEP, strict=False)
    )
    verify, done = partial(_verify, model=model), 0
    over_ray = waiting and (workers or (workers is None and len(waiting) >= 5 * RAY_FROM_IMAGES))
    for versions in _over_ray(verify, shortlists, workers) if over_ray else map(verify, shortlists):
        with transaction() as session:
            groups.store_versions(session, versions)
        for image, others in versions.items():
            known.union(image, *others)
        progress("Sorting", done := done + len(versions), len(waiting))


def _joined(pairs: Iterable[tuple[int, int]]) -> UnionFind:
    known = UnionFind()
    for pair in pairs:
        known.union(*pair)
    return known


def _shortlists(collection: str, images: Sequence[int], model: SearchModel, known: UnionFind) -> list[Shortlist]:
    def look_up(some: Sequence[int]) -> list[Shortlist]:
        with transaction() as session:
            index = PostgresIndex(session, searchable(session, collection, model))
            return [worth_verifying(index, *one, model, known.__getitem__) for one in index.read(some).items()]

    with threadpool_limits(1, "blas"):
        return [one for some in map_threads(look_up, list(batched(images, 4, strict=False))) for one in some]


def _verify(shortlists: list[Shortlist], model: SearchModel) -> dict[int, list[int]]:
    with threadpool_limits(1, "blas"):
        found = map_threads(partial(versions_among, model=model), shortlists)
    return {one.image: others for one, others in zip(shortlists, found, strict=True)}


def _over_ray[T, R](work: Callable[[T], R], items: Iterable[T], workers: int | None) -> Iterator[R]:
    from phototrace_app.compute.spread import spread

    for outcome in spread(work, items, workers):
        if outcome.value is None:
            raise UnavailableError(f"sorting stopped, and resumes when run again: {outcome.error}")
        yield outcome.value


def count_unsorted(collection: str) -> int:
    with transaction() as session:
        return len(groups.unsorted_images(session, collections.find_collection(session, checked_name(collection))))


def list_families(collection: str = DEFAULT_COLLECTION, fewest: int = 2) -> list[ArchiveFamily]:
    """Those found so far that have at least `fewest` files, largest first."""
    with transaction() as session:
        row = collections.find_collection(session, checked_name(collection))
        known, members = _joined(groups.version_pairs(session, row)), defaultdict[int, list[Holding]](list)
        for batch in batched(groups.listed_images(session, row), IMAGES_A_QUERY, strict=False):
            for image, held in holdings(session, batch).items():
                members[known[image]] += held
    families = [ArchiveFamily(members=sorted(held, key=lambda one: one.file)) for held in members.values()]
    return sorted(
        (one for one in families if len(one.files) >= fewest), key=lambda one: (-len(one.files), one.files[0])
    )


def case_of(held: Iterable[Holding], name: str, first: Sequence[ImageFile] = (), progress: Progress = silent) -> Case:
    """A stored case of these files from a collection, after any that come `first`."""
    files, gone = held_files(held)
    files = with_short_names(files, first)
    return analyse(
        [*files, *(ImageFile(one.file, b"", f"it was {one.reason}") for one in gone)], name=name, progress=progress
    )


def family_case(family: ArchiveFamily, progress: Progress = silent) -> Case:
    """The case that was made of it before, with any work done since, unless the family has changed."""
    for earlier in (load_case(one.id) for one in list_cases(name=family.name) if one.name == family.name):
        if {node.sha256 for node in earlier.graph.nodes} == {one.sha256 for one in family.members}:
            return earlier
    return case_of(family.members, family.name, progress=progress)
