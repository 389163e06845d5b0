"""Evaluating the check. Captioning is spread over Ray and stored as it arrives, so a rerun does only what is left."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from phototrace.captioning.captioner import Captioner, open_captioner
from phototrace.commonsense.caption_files import read_captions
from phototrace.commonsense.judge import judgeable
from phototrace.commonsense.results import CheckOptions, Described, Verdict
from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.commonsense.similarity import word_model
from phototrace.errors import InputError, UnavailableError
from phototrace.evaluation import detection
from phototrace.evaluation.detection import VARIANTS, CheckEvaluation, LabelledImage, ScoredImage, Variant
from phototrace.images import ImageFile, Skipped, find_images
from phototrace.progress import Progress, silent, tracked
from phototrace_app.checking import captioning
from phototrace_app.checking.checks import check_options
from phototrace_app.checking.judging import Judge, open_judge
from phototrace_app.compute.cluster import capacity, cluster
from phototrace_app.compute.spread import spread
from phototrace_app.database import transaction
from phototrace_app.evaluating.code_version import CHECK_CODE, code_digest
from phototrace_db import detections as stored

Opener = Callable[[str | None], Captioner]
Results = Sequence[Described | Skipped]


def evaluate_detection(
    forged: Path,
    genuine: Path,
    *,
    captioner: str | None = None,
    rule_set: str = DEFAULT_SET,
    false_alarm_rate: float = 0.05,
    name: str | None = None,
    workers: int | None = None,
    gpus: float = 0,
    progress: Progress = silent,
    opener: Opener = open_captioner,
) -> CheckEvaluation:
    """From two folders, or two files of captions. `captioner` is a hub name or a folder that every node can see."""
    options = CheckOptions(rule_set=rule_set, false_alarm_rate=false_alarm_rate)
    dataset = name or f"{forged.resolve().name} and {genuine.resolve().name}"
    if ".jsonl" in (forged.suffix.lower(), genuine.suffix.lower()):
        return evaluate_described(_captions(forged), _captions(genuine), dataset, options, progress)
    groups = [find_images(folder) for folder in (forged, genuine)]
    for folder, files in zip((forged, genuine), groups, strict=True):
        if not files:
            raise InputError(f"{folder} holds no files")
    captioner = captioning.captioner_name(captioner)
    captioner_id = opener(captioner).id
    check_options(options, captioner_id)
    results = _describe(
        [*groups[0], *groups[1]], captioner_id, _CaptionWork(opener, captioner), workers, gpus, progress
    )
    return evaluate_described(results[: len(groups[0])], results[len(groups[0]) :], dataset, options, progress)


def _captions(path: Path) -> list[Described]:
    images = read_captions(path)
    name, count = Counter(image.file for image in images).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} has {count} lines for {name}; put an image's captions on one line")
    return images


@dataclass(frozen=True)
class _CaptionWork:
    opener: Opener
    captioner: str | None

    def __call__(self, files: list[ImageFile]) -> list[captioning.Captioned] | UnavailableError:
        try:
            return captioning.caption_files(files, _opened(self))
        except UnavailableError as error:
            return error  # No image is at fault, and every other would fail alike.


@cache
def _opened(work: _CaptionWork) -> Captioner:
    return work.opener(work.captioner)


def _describe(
    files: list[ImageFile], captioner_id: str, work: _CaptionWork, workers: int | None, gpus: float, progress: Progress
) -> Results:
    """A batch that fails is tried again image by image, so that one bad image fails alone."""
    results: dict[int, Described | Skipped] = {
        n: one for n, one in enumerate(captioning.stored_captions(files, captioner_id)) if one
    }
    for n in set(range(len(files))) - results.keys():
        if skipped := captioning.refused_header(files[n]):
            results[n] = skipped
    if waiting := [n for n in range(len(files)) if n not in results]:
        with cluster():
            size = min(captioning.NEW_AT_A_TIME, math.ceil(len(waiting) / max(1, workers or capacity(1, gpus))))
            batches = [waiting[at : at + size] for at in range(0, len(waiting), size)]
            while batches:
                batches = _caption_batches(batches, files, results, work, workers, gpus, progress)
    return [results[n].model_copy(update={"file": file.name}) for n, file in enumerate(files)]


def _caption_batches(
    batches: list[list[int]],
    files: list[ImageFile],
    results: dict[int, Described | Skipped],
    work: _CaptionWork,
    workers: int | None,
    gpus: float,
    progress: Progress,
) -> list[list[int]]:
    """Returns the batches to try again. Images travel as bytes, named by number, so nodes need not see the folders."""
    again = []
    progress("Captioning", len(results), len(files))
    uploads = ([ImageFile(str(n), files[n].read()) for n in batch] for batch in batches)
    for outcome in spread(work, uploads, workers, gpus=gpus):
        numbers = [int(file.name) for file in outcome.item]
        if isinstance(outcome.value, UnavailableError):
            raise outcome.value
        if outcome.value is not None:
            results.update(zip(numbers, captioning.keep(outcome.value), strict=True))
        elif len(numbers) > 1:
            again += [[n] for n in numbers]
        else:
            results[numbers[0]] = Skipped(file="", reason=(outcome.error or "").replace("\0", ""))
        progress("Captioning", len(results), len(files))
    return again


def evaluate_described(
    forged: Results, genuine: Results, dataset: str, options: CheckOptions, progress: Progress = silent
) -> CheckEvaluation:
    """Judges captions under every variant. The same captions and rules give back the stored evaluation."""
    results = [judgeable(one) for one in (*forged, *genuine)]
    if not (described := [one for one in results if isinstance(one, Described)]):
        first = next(one for one in results if isinstance(one, Skipped))
        raise InputError(f"no image could be judged; {first.file}: {first.reason}")
    with open_judge(options.rule_set) as judge:
        key = _key(judge.row.stamp, word_model(), dataset, options, len(forged), results)
        if earlier := stored.find_detection(judge.rules.session, key):
            return earlier
        verdicts = iter(_verdicts(judge, described, options, progress))
    images = [_labelled(one, n < len(forged), verdicts) for n, one in enumerate(results)]
    summary = CheckEvaluation(
        dataset=dataset,
        captioner=described[0].captioner,
        rule_set=options.rule_set,
        rules_version=judge.row.version,
        false_alarm_rate=options.false_alarm_rate,
        forged=len(forged),
        genuine=len(genuine),
        failed=len(results) - len(described),
        figures=[detection.figures(variant, images) for variant in VARIANTS],
    )
    with transaction() as session:
        return stored.store_detection(session, key, summary, images)


def _key(*facts: object) -> str:
    return hashlib.sha256(repr((code_digest(CHECK_CODE), *facts)).encode()).hexdigest()


def _verdicts(
    judge: Judge, images: list[Described], options: CheckOptions, progress: Progress
) -> list[dict[str, Verdict]]:
    verdicts: list[dict[str, Verdict]] = [{} for _ in images]
    for variant in tracked(VARIANTS, "Judging", len(VARIANTS), progress):
        for own, check in zip(verdicts, judge.check(images, options.model_copy(update=dict(variant))), strict=True):
            own[variant.name] = Verdict(score=check.score, flagged=check.flagged, findings=check.findings)
    return verdicts


def _labelled(result: Described | Skipped, forged: bool, verdicts: Iterator[dict[str, Verdict]]) -> LabelledImage:
    if isinstance(result, Described):
        return LabelledImage(file=result.file, sha256=result.sha256, forged=forged, verdicts=next(verdicts))
    wrong = {variant.name: detection.failed_verdict(forged) for variant in VARIANTS}
    return LabelledImage(file=result.file, sha256=None, forged=forged, error=result.reason, verdicts=wrong)


def list_detections() -> list[CheckEvaluation]:
    with transaction() as session:
        return stored.list_detections(session)


def remove_detection(detection_id: int) -> None:
    with transaction() as session:
        stored.delete_detection(session, detection_id)


def detection_images(detection_id: int, variant: Variant = VARIANTS[0]) -> list[ScoredImage]:
    with transaction() as session:
        return stored.detection_images(session, detection_id, variant)
