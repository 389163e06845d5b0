"""What can be asked of the services. A task's fields are its endpoint's options, and what a stored job keeps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field

from phototrace.images import ImageFile
from phototrace.progress import Progress
from phototrace.provenance.methods.tae import PATCHES
from phototrace.semantics.captioner import Captioner
from phototrace_serving.config import ServiceName

TEXT = r"^[^\x00]*$"


@dataclass(frozen=True)
class Context:
    progress: Progress
    open_captioner: Callable[[str | None], Captioner]


class Options(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    skip_unreadable: bool = Field(False, description="Report an unreadable file and go on, as the command does.")


class EmbedOptions(Options, frozen=True):
    patches: int = Field(PATCHES, ge=1, le=2000, description="For each image; by default as the tae method takes.")


class Task(Options, frozen=True):
    kind: ClassVar[str]
    service: ClassVar[ServiceName]

    job: bool = Field(False, description="Answer 202 and run as a job, however small the request is.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        """What the command prints under `--json`. Each task imports its workflow, so a replica loads only its own."""
        raise NotImplementedError


class GraphTask(Task, frozen=True):
    kind = "graph"
    service = "graph"

    method: Literal["auto", "tae", "sift", "orb", "resnet18"] = "auto"
    name: str | None = Field(None, max_length=200, pattern=TEXT, description="The stored case's name.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.cases import analyse

        return analyse(files, self.method, self.name, progress=context.progress).to_dict()


class CollectionTask(Task, frozen=True):
    service = "search"

    collection: str = Field("default", min_length=1, max_length=100, pattern=TEXT)


class IndexTask(CollectionTask, frozen=True):
    kind = "index"

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.indexing import index

        return index(files, self.collection, workers=0, progress=context.progress)


class SearchTask(CollectionTask, frozen=True):
    kind = "search"

    top: int = Field(100, ge=1, le=2000, description="The most matches to give for each image.")

    def perform(self, files: Sequence[ImageFile], context: Context) -> Any:
        from phototrace_app.search import search

        return [result.to_dict() for result in search(files, self.collection, self.top, context.progress)]


TASKS: dict[str, type[Task]] = {task.kind: task for task in (GraphTask, IndexTask, SearchTask)}
