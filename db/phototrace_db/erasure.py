"""Finding and deleting what mentions an image, outside cases and collections; and results that have grown old."""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, cast, delete, exists, func, or_, select
from sqlalchemy.orm import Session

from phototrace_db import cases, checks, jobs, rule_sets
from phototrace_db.cases import CaseRow
from phototrace_db.checks import CaptionsRow, CheckRow, PreviewRow
from phototrace_db.detections import DetectionImageRow
from phototrace_db.jobs import JobFileRow, JobRow
from phototrace_db.rule_sets import CalibrationRow, SetRow, SourceRow


def mentions(session: Session, sha256: str) -> dict[str, list[str]]:
    """For each kind of place, the names or numbers of those that hold something of the image."""
    calibrated = exists().where(CalibrationRow.set_id == SetRow.id, _calibrated_on(sha256))
    gave_rules = exists().where(SourceRow.set_id == SetRow.id, SourceRow.photos.any_() == sha256)
    queries: dict[str, Select[Any]] = {
        "check": select(CheckRow.id).where(CheckRow.sha256 == sha256),
        "captions by": select(CaptionsRow.captioner).where(CaptionsRow.sha256 == sha256),
        "evaluation": select(DetectionImageRow.detection_id).where(DetectionImageRow.sha256 == sha256).distinct(),
        "rule set": select(SetRow.name).where(calibrated | gave_rules),
        "job": select(JobRow.id).where(_job_has(sha256)),
    }
    return {kind: [str(one) for one in sorted(session.scalars(query))] for kind, query in queries.items()}


def erase_mentions(session: Session, sha256: str) -> None:
    jobs.delete_jobs(session, _job_has(sha256))
    session.execute(delete(DetectionImageRow).where(DetectionImageRow.sha256 == sha256))
    session.execute(delete(CheckRow).where(CheckRow.sha256 == sha256))
    checks.drop_unused_captions(session, PreviewRow.sha256 == sha256)
    for name in session.scalars(select(SetRow.name).join(CalibrationRow).where(_calibrated_on(sha256))).all():
        rule_sets.next_version(session, rule_sets.lock_set(session, name))
    for calibration in session.scalars(select(CalibrationRow).where(_calibrated_on(sha256))).all():
        calibration.photos = [photo for photo in calibration.photos if photo.get("sha256") != sha256]
    for source in session.scalars(select(SourceRow).where(SourceRow.photos.any_() == sha256)).all():
        source.photos = [photo for photo in source.photos if photo != sha256]


def _calibrated_on(sha256: str) -> ColumnElement[bool]:
    return CalibrationRow.photos.contains([{"sha256": sha256}])


def _job_has(sha256: str) -> ColumnElement[bool]:
    """A job's result is kept as it is sent, perhaps with pictures, so the whole job goes."""
    return or_(
        exists().where(JobFileRow.job_id == JobRow.id, JobFileRow.sha256 == sha256),
        cast(JobRow.options, Text).contains(sha256),
        JobRow.result.bool_op("LIKE")(f"%{sha256}%".encode()),
    )


def delete_old_results(session: Session, age: timedelta) -> None:
    """A case's age counts from its last change."""
    then = func.now() - age
    cases.delete_cases(session, CaseRow.changed_at < then)
    checks.delete_checks(session, CheckRow.created_at < then)
    checks.drop_unused_captions(session, PreviewRow.created_at < then)
