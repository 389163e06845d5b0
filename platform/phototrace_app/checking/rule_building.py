"""Building rules in bulk from files, photos or the Visual Genome download, and exporting them."""

import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from phototrace.captioning.captioner import Captioner
from phototrace.commonsense.entries import MAX_CAPTION_WORDS, MIN_RULE_WORDS, normal_entry
from phototrace.commonsense.results import Described
from phototrace.commonsense.rule_files import Read, read_entries, write_entries
from phototrace.commonsense.rules import DEFAULT_SET, Built, Entry, Kind
from phototrace.downloads import download
from phototrace.errors import InputError
from phototrace.images import Skipped, find_images
from phototrace.outputs import write_output
from phototrace.progress import Progress, silent
from phototrace.text import path_text
from phototrace_app import settings
from phototrace_app.checking.captioning import choose_captioner, describe_all
from phototrace_app.checking.rule_sets import check_name, open_for_change, reading
from phototrace_app.database import transaction
from phototrace_db import rule_changes
from phototrace_db.rule_sets import SourceRow

VISUAL_GENOME = "https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/region_descriptions.json.zip"
VISUAL_GENOME_CREDIT = "Visual Genome (Krishna et al.), CC BY 4.0"
REGIONS_FILE = "region_descriptions.json"
REPORT_EVERY = 20_000


def build_rules(
    path: Path,
    kind: Kind = "normal",
    rule_set: str = DEFAULT_SET,
    captioner: Captioner | None = None,
    progress: Progress = silent,
    credit: str = "",
) -> Built:
    """From a file of captions, a folder in Visual Genome's layout, or a folder of genuine photos."""
    path = path / REGIONS_FILE if (path / REGIONS_FILE).is_file() else path
    name = path_text(path.resolve())
    if not path.is_dir():
        return store_entries(read_entries(path, kind), name, rule_set, progress, credit)
    if kind == "abnormal":
        raise InputError(
            "most of what a captioner says of a forgery is ordinary, and would become an abnormal rule; "
            f"caption what is wrong in each, in a CSV or text file or a {REGIONS_FILE}"
        )
    captioner = captioner or choose_captioner()
    results = describe_all(find_images(path), captioner, progress)
    photos = [one for one in results if isinstance(one, Described)]
    if not photos:
        raise InputError(f"{path} holds no usable photo")
    entries = (normal_entry(region.caption) for photo in photos for region in photo.regions)
    credit, hashes = credit or f"model-labelled by {captioner.id}", [photo.sha256 or "" for photo in photos]
    built = store_entries(entries, name, rule_set, progress, credit, hashes)
    return built.model_copy(update={"skipped": [one for one in results if isinstance(one, Skipped)]})


def build_from_visual_genome(
    rule_set: str = DEFAULT_SET, url: str = VISUAL_GENOME, progress: Progress = silent
) -> Built:
    settings.home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="download-", dir=settings.home()) as folder:
        archive = Path(folder, REGIONS_FILE + ".zip" * url.partition("?")[0].endswith(".zip"))
        download(url, archive, progress)
        return store_entries(read_entries(archive), "Visual Genome", rule_set, progress, VISUAL_GENOME_CREDIT)


def store_entries(
    entries: Iterable[Read],
    source_name: str,
    rule_set: str = DEFAULT_SET,
    progress: Progress = silent,
    credit: str = "",
    photos: Sequence[str] = (),
) -> Built:
    """All or nothing. Doing it again changes nothing; new content under the same name replaces the old."""
    read = 0

    def counted() -> Iterator[Entry]:
        nonlocal read
        for read, entry in enumerate(entries, 1):
            if read % REPORT_EVERY == 0:
                progress("Reading captions", read, 0)
            if entry:
                yield entry
        progress("Storing rules", 0, 0)

    _prepare(rule_set)
    with transaction() as session:
        rules, digest = rule_changes.stage(session, counted())
        if not rules:
            raise InputError(
                f"{source_name} gives no rule: it has {read} captions, and one needs at most {MAX_CAPTION_WORDS} "
                f"words, and at least {MIN_RULE_WORDS} besides adjectives and articles"
            )
        row = open_for_change(session, rule_set, create=True)
        facts = {"name": source_name, "credit": credit, "digest": digest, "rules": rules, "photos": list(photos)}
        changed = rule_changes.adopt_staged(session, row, SourceRow(origin="import", **facts))
    with transaction() as session:
        rule_changes.settle(session)
    return Built(source=source_name, read=read, rules=rules, version=row.version, changed=changed)


def _prepare(rule_set: str) -> None:
    """The starter rules go through the same staging table, so they must be in before it is filled."""
    check_name(rule_set)
    if rule_set == DEFAULT_SET:
        with transaction() as session:
            open_for_change(session, rule_set)


def export_rules(path: Path, rule_set: str = DEFAULT_SET, kind: Kind | None = None) -> int:
    """As CSV that `build_rules` reads back."""
    with reading(rule_set) as (_, rules):
        written = write_entries(table := io.StringIO(), rules.entries(kind))
    write_output(path, table.getvalue())
    return written
