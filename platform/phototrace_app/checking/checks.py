"""Checking images or captions against the rules, and going back to stored checks."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from phototrace.captioning.captioner import Captioner
from phototrace.commonsense.judge import judgeable
from phototrace.commonsense.results import Check, CheckOptions, CheckSummary, Described
from phototrace.commonsense.rules import Entry, Kind
from phototrace.errors import InputError, NotFoundError
from phototrace.images import ImageFile, ImageSources, Skipped, find_images, load_photos
from phototrace.images.encode import to_jpeg
from phototrace.progress import Progress, silent
from phototrace.reports.check_page import check_page
from phototrace_app.checking.captioning import PREVIEW_SIDE, choose_captioner, describe
from phototrace_app.checking.judging import open_judge
from phototrace_app.checking.rules import add_entry
from phototrace_app.database import transaction
from phototrace_db import checks as stored
from phototrace_db.rule_changes import AddedRule

DEFAULTS = CheckOptions()
CAPTIONED_AT_A_TIME = 100
PICTURES_AT_A_TIME = 100


def check_images(
    sources: ImageSources,
    options: CheckOptions = DEFAULTS,
    captioner: Captioner | None = None,
    progress: Progress = silent,
    job: int | None = None,
) -> Iterator[Check | Skipped]:
    """One result a file, in order, as soon as it is stored. A server's `job` that starts again replaces its checks."""
    if not (files := find_images(sources)):
        raise InputError("there are no files to check")
    captioner = captioner or choose_captioner()
    check_options(options, captioner.id)
    if job:
        with transaction() as session:
            stored.discard_checks_of_job(session, job)
    return (result for batch in describe(files, captioner, progress) for result in _check(batch, options, job))


def check_captions(
    described: Iterable[Described], options: CheckOptions = DEFAULTS, progress: Progress = silent
) -> Iterator[Check | Skipped]:
    images = list(described)
    for at in range(0, len(images), CAPTIONED_AT_A_TIME):
        progress("Judging", at, len(images))
        yield from _check(images[at : at + CAPTIONED_AT_A_TIME], options)


def check_options(options: CheckOptions, captioner: str) -> None:
    """Refuses now what would otherwise fail after minutes of captioning."""
    with open_judge(options.rule_set) as judge:
        if options.mode == "default":
            judge.calibration(captioner, options).threshold(options.false_alarm_rate)


def _check(
    batch: Sequence[Described | Skipped], options: CheckOptions, job: int | None = None
) -> list[Check | Skipped]:
    batch = list(map(judgeable, batch))
    with open_judge(options.rule_set) as judge:
        checks = judge.check([one for one in batch if isinstance(one, Described)], options)
    with transaction() as session:
        kept = iter(stored.store_checks(session, checks, job))
    return [one if isinstance(one, Skipped) else next(kept) for one in batch]


def list_checks(flagged: bool | None = None, search: str = "", limit: int = 100, offset: int = 0) -> list[CheckSummary]:
    with transaction() as session:
        return stored.list_checks(session, flagged, search, limit, offset)


def load_check(check_id: int) -> Check:
    with transaction() as session:
        return stored.load_check(session, check_id)


def newer_check(check: Check) -> int | None:
    with transaction() as session:
        return stored.newer_check(session, check)


def delete_check(check_id: int) -> None:
    with transaction() as session:
        stored.delete_check(session, check_id)


def stored_pictures(hashes: Collection[str]) -> dict[str, bytes]:
    with transaction() as session:
        return stored.load_pictures(session, hashes)


def previews(hashes: Collection[str | None]) -> dict[str, bytes]:
    """Small, upright JPEG files without metadata, for pages that are passed on."""
    wanted, made = [sha256 for sha256 in hashes if sha256], dict[str, bytes]()
    for at in range(0, len(wanted), PICTURES_AT_A_TIME):
        files = [ImageFile(*one) for one in stored_pictures(wanted[at : at + PICTURES_AT_A_TIME]).items()]
        made |= {photo.file: to_jpeg(photo.pixels) for photo in load_photos(files, PREVIEW_SIDE)[0]}
    return made


def recheck(check_id: int) -> Check:
    """A new check of the same captions, by today's rules."""
    old = load_check(check_id)
    [new] = _check([Described(**{name: getattr(old, name) for name in Described.model_fields})], old.options)
    assert isinstance(new, Check)
    return new


def mark_finding(check_id: int, index: int, kind: Kind) -> AddedRule:
    """Makes a rule of a finding, counted from 0, in the set that judged it."""
    check = load_check(check_id)
    if not 0 <= index < len(check.findings):
        raise NotFoundError(f"check {check_id} has {len(check.findings)} finding(s)")
    finding = check.findings[index]
    if not finding.statement or not finding.outline or (kind == "abnormal" and "|" not in finding.outline):
        raise InputError(f"{finding.statement!r} says too little to be a rule")
    return add_entry(Entry(finding.statement, kind, finding.outline), check.options.rule_set)


def check_report(results: Sequence[Check | Skipped]) -> str:
    return check_page(results, previews({one.sha256 for one in results if isinstance(one, Check)}))
