"""What can be asked of the services. A task's fields are its endpoint's options, and what a stored job keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, Field

from phototrace.captioning.captioner import Captioner
from phototrace.commonsense.results import CheckOptions, Described, result_line
from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.images import ImageFile, Skipped, load_photos
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.progress import Progress
from phototrace.provenance.baselines.tae import PATCHES
from phototrace.retrieval.results import DEFAULT_TOP, MAX_TOP
from phototrace_serving.config import ServiceName
from phototrace_serving.uploads import refuse_unreadable

TRIAL_SIDE = 64
TEXT = r"^[^\x00]*$"
"""Postgres cannot store a NUL."""
SetName = Annotated[str, Field(min_length=1, max_length=100, pattern=TEXT)]


@dataclass(frozen=True)
class Context:
    progress: Progress
    captioner: Captioner
    job: int | None


class UploadOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    skip_unreadable: bool = Field(
        default=False, description="Report an unreadable file and go on, as the command does."
    )

    def refuse(self, unreadable: Sequence[Skipped]) -> None:
        if not self.skip_unreadable:
            refuse_unreadable(unreadable)

    def try_decoding(self, files: Sequence[ImageFile]) -> None:
        """For work that stores as it goes: a truncated file shows only in decoding, and must be found before."""
        if not self.skip_unreadable:
            refuse_unreadable(load_photos(files, TRIAL_SIDE)[1])


class EmbedOptions(UploadOptions, frozen=True):
    patches: int = Field(
        default=PATCHES, ge=1, le=2000, description="For each image; by default as the tae method takes."
    )


class Task(UploadOptions, frozen=True):
    kind: ClassVar[str]
    service: ClassVar[ServiceName]

    job: bool = Field(default=False, description="Answer 202 and run as a job, however small the request is.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        """What the command prints under `--json`. Each task imports its workflow, so a replica loads only its own."""
        raise NotImplementedError


class GraphTask(Task, frozen=True):
    kind = "graph"
    service = "graph"

    method: Literal["auto", "tae", "sift", "orb", "resnet18"] = "auto"
    name: str | None = Field(default=None, max_length=200, pattern=TEXT, description="The stored case's name.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.cases import analyse

        return analyse(
            files, self.method, self.name, context.progress, job=context.job, before_storing=self.refuse
        ).to_dict()


class AddTask(Task, frozen=True):
    kind = "add"
    service = "graph"

    case: int

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.casework import add_images

        return add_images(self.case, files, context.progress, self.refuse).to_dict()


class InspectTask(Task, frozen=True):
    kind = "inspect"
    service = "graph"

    trust_list: str | None = Field(
        default=None, max_length=500_000, pattern=TEXT, description="Certificates in PEM, as `-F 'trust_list=<FILE'`."
    )

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace.investigation.inspection import inspect_files, result_json

        results = list(inspect_files(files, self.trust_list, context.progress))
        self.refuse([one for one in results if isinstance(one, Skipped)])
        return list(map(result_json, results))


class CollectionTask(Task, frozen=True):
    service: ClassVar[ServiceName] = "search"

    collection: SetName = "default"


class IndexTask(CollectionTask, frozen=True):
    kind = "index"

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.archive.indexing import index

        self.try_decoding(files)
        return index(files, self.collection, workers=0, progress=context.progress)


class FamiliesTask(CollectionTask, frozen=True):
    kind = "families"

    min_files: int

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.archive.families import list_families, sort_families

        sort_families(self.collection, 0, context.progress)
        return [one.to_dict(at) for at, one in enumerate(list_families(self.collection, self.min_files), 1)]


class SearchTask(CollectionTask, frozen=True):
    kind = "search"

    top: int = Field(default=DEFAULT_TOP, ge=1, le=MAX_TOP, description="The most matches to give for each image.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.archive.search import search

        results = list(search(files, self.collection, self.top, context.progress))
        self.refuse(
            [Skipped(file=x.file, reason=x.skipped) for x in results if x.skipped and x.skipped != TOO_LITTLE_DETAIL]
        )
        return [result.to_dict() for result in results]


class Judging(CheckOptions, frozen=True):
    rule_set: SetName = DEFAULT_SET

    @property
    def check_options(self) -> CheckOptions:
        return CheckOptions(**self.model_dump(include=set(CheckOptions.model_fields)))


class CheckTask(Task, Judging, frozen=True):
    kind = "check"
    service = "detection"

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.checking.checks import check_images

        self.try_decoding(files)
        results = check_images(files, self.check_options, context.captioner, context.progress, context.job)
        return list(map(result_line, results))


class CaptionsTask(Task, Judging, frozen=True):
    kind = "captions"
    service = "detection"

    images: list[Described]

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.checking.checks import check_captions

        return list(map(result_line, check_captions(self.images, self.check_options)))


class InvestigateTask(SearchTask, Judging, frozen=True):
    kind = "investigate"
    service = "graph"

    check: bool = Field(default=True, description="Whether to run the common-sense check.")
    report: bool = Field(default=False, description="Add the HTML report to the result, under `report`.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace.reports.investigation_json import investigation_json
        from phototrace.reports.investigation_page import investigation_page
        from phototrace_app.investigate import investigate

        found = investigate(
            files[0],
            self.collection,
            top=self.top,
            captioner=context.captioner,
            check=self.check,
            options=self.check_options,
            progress=context.progress,
            job=context.job,
        )
        return investigation_json(found) | ({"report": investigation_page(found)} if self.report else {})


TASKS: dict[str, type[Task]] = {
    task.kind: task
    for task in (GraphTask, AddTask, InspectTask, IndexTask, FamiliesTask, SearchTask, CheckTask, InvestigateTask)
}
"""Those that can be jobs."""
