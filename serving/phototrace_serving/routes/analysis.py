"""The endpoints that take images."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, File, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from phototrace.commonsense.caption_files import described_by
from phototrace.errors import InputError, LimitError
from phototrace.retrieval.results import IndexReport, SearchResult
from phototrace_serving import limits
from phototrace_serving.admission import SERVICE, AdmittedRoute
from phototrace_serving.embedding import Embeddings
from phototrace_serving.routes.common import Id, json_answer
from phototrace_serving.routes.jobs import ACCEPTED, JobState, accepted
from phototrace_serving.tasks import (
    AddTask,
    CaptionsTask,
    CheckTask,
    EmbedOptions,
    GraphTask,
    IndexTask,
    InspectTask,
    InvestigateTask,
    Judging,
    SearchTask,
    Task,
    UploadOptions,
)
from phototrace_serving.uploads import read_uploads

Files = Annotated[list[UploadFile], File(description="The images.")]

router = APIRouter(prefix="/v1", route_class=AdmittedRoute, tags=["analysis"])


def _route(task: type[Task], answer: Any) -> dict[str, Any]:
    return {"openapi_extra": {SERVICE: task.service}, "responses": ACCEPTED, "response_model": answer}


@router.post("/embed", openapi_extra={SERVICE: "embedding"}, response_model=Embeddings)
async def embed(request: Request, files: Files, options: Annotated[EmbedOptions, Query()]) -> Response:
    """The default model's transformation-aware embeddings of each image's patches."""
    options = await _with_form_fields(options, request)
    if len(files) * options.patches > limits.MAX_VECTORS:
        raise LimitError(f"a request may ask for at most {limits.MAX_VECTORS:,} vectors (files times patches)")
    uploads = await run_in_threadpool(read_uploads, files, options.skip_unreadable)
    return json_answer(await request.app.state.services.perform("embedding", options, uploads.files))


@router.post("/graph", **_route(GraphTask, dict[str, Any]))
async def graph(request: Request, files: Files, task: Annotated[GraphTask, Query()]) -> Response:
    """Which image was edited from which, as `phototrace graph --json` prints it. The case is stored."""
    return await _answer(request, files, task)


@router.post("/cases/{case}/images", **_route(AddTask, dict[str, Any]))
async def add_images(request: Request, case: Id, files: Files, options: Annotated[Task, Query()]) -> Response:
    """Adds to a stored case, as `phototrace cases add --json` does. Decisions and sightings stay."""
    return await _answer(request, files, AddTask(case=case, **options.model_dump()))


@router.post("/inspect", **_route(InspectTask, list[dict[str, Any]]))
async def inspect(request: Request, files: Files, task: Annotated[InspectTask, Query()]) -> Response:
    """What each file claims and its pixels show: the lines of `phototrace inspect --json`, as a list."""
    return await _answer(request, files, task)


@router.post("/index", **_route(IndexTask, IndexReport))
async def index(request: Request, files: Files, task: Annotated[IndexTask, Query()]) -> Response:
    """Adds the images to a collection, as `phototrace index --json` does. They are kept in the database."""
    return await _answer(request, files, task)


@router.post("/search", **_route(SearchTask, list[SearchResult]))
async def search(request: Request, files: Files, task: Annotated[SearchTask, Query()]) -> Response:
    """Each image's versions and donors in a collection: the lines of `phototrace search --json`, as a list."""
    return await _answer(request, files, task)


@router.post("/check", **_route(CheckTask, list[dict[str, Any]]))
async def check(request: Request, files: Files, task: Annotated[CheckTask, Query()]) -> Response:
    """Whether each image's content makes sense: the lines of `phototrace check --json`, as a list."""
    return await _answer(request, files, task)


class Captions(BaseModel):
    file: str
    captions: list[str]


@router.post("/check/captions", openapi_extra={SERVICE: CaptionsTask.service}, response_model=list[dict[str, Any]])
async def check_captions(
    request: Request,
    images: Annotated[list[Captions], Body(min_length=1, max_length=limits.MAX_FILES)],
    options: Annotated[Judging, Query()],
) -> Response:
    """The same for captions that you already have, with no vision model."""
    described = await run_in_threadpool(lambda: [described_by(image.file, image.captions) for image in images])
    task = CaptionsTask(images=described, **options.model_dump())
    return json_answer(await request.app.state.services.perform(task.service, task, []))


@router.post("/investigate", status_code=202, **_route(InvestigateTask, JobState))
async def investigate(request: Request, files: Files, task: Annotated[InvestigateTask, Query()]) -> Response:
    """Search, graph and check from one image. Always a job, whose result is `phototrace investigate --json`."""
    if len(files) != 1:
        raise InputError("an investigation starts from one image")
    return await _answer(request, files, task, always_a_job=True)


async def _answer(request: Request, files: list[UploadFile], task: Task, always_a_job: bool = False) -> Response:
    task = await _with_form_fields(task, request)
    uploads = await run_in_threadpool(read_uploads, files, task.skip_unreadable)
    if always_a_job or task.job or uploads.large:
        return accepted(await request.app.state.jobs.submit(task, uploads.files, request.state.request_id), request)
    return json_answer(await request.app.state.services.perform(task.service, task, uploads.files))


async def _with_form_fields[OptionsT: UploadOptions](options: OptionsT, request: Request) -> OptionsT:
    """An option may also come beside the files, as in `curl -F method=sift`."""
    fields = {name: value for name, value in (await request.form()).items() if name != "files"}
    try:
        return options.model_validate(options.model_dump() | fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
