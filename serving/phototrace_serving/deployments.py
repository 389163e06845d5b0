"""The classes that Ray Serve runs. Each reads the default model and the rules afresh for every request."""

import asyncio
import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

from pydantic_core import to_json
from ray import serve
from ray.serve.handle import DeploymentHandle

from phototrace.captioning.captioner import Region, open_captioner
from phototrace.images import ImageFile, Photo, Skipped
from phototrace.models.embedder import load_embedder
from phototrace.parallel import thread_count
from phototrace.progress import Progress, silent
from phototrace_app.models import default_model
from phototrace_serving.embedding import embed_images
from phototrace_serving.job_run import run_job
from phototrace_serving.replica import Store, prepare_replica, use_threads
from phototrace_serving.tasks import Context, EmbedOptions, Task

EMBEDDING_BATCH = 4
CAPTION_BATCH = 4


class Embedding:
    def __init__(self, store: Store) -> None:
        prepare_replica(store)
        load_embedder()

    async def perform(self, options: EmbedOptions, files: Sequence[ImageFile], _threads: int) -> bytes:
        """`Embeddings` as JSON, joined from each image's: as Python floats they would take four times the memory."""
        results: list[bytes | Skipped] = []
        for start in range(0, len(files), EMBEDDING_BATCH):  # A batch at a time, so that other requests get a turn.
            some = files[start : start + EMBEDDING_BATCH]
            results += await asyncio.gather(*(self._embed((file, options.patches)) for file in some))
        skipped = [one for one in results if isinstance(one, Skipped)]
        options.refuse(skipped)
        images = b",".join(one for one in results if isinstance(one, bytes))
        return b'{"images":[%b],"skipped":%b}' % (images, to_json(skipped))

    @serve.batch(max_batch_size=EMBEDDING_BATCH, batch_wait_timeout_s=0)
    async def _embed(self, wanted: list[tuple[ImageFile, int]]) -> list[bytes | Skipped]:
        def embed() -> list[bytes | Skipped]:
            results = embed_images(wanted, load_embedder(default_model()))
            return [one if isinstance(one, Skipped) else one.to_json() for one in results]

        return await asyncio.to_thread(embed)


class Captioning:
    """Weights load with the first photo, so a model that cannot be had fails requests and not the deployment."""

    def __init__(self, store: Store, model: str | None) -> None:
        prepare_replica(store)
        self._captioner = open_captioner(model)

    @serve.batch(max_batch_size=CAPTION_BATCH, batch_wait_timeout_s=0.02)
    async def caption(self, photos: list[Photo]) -> list[list[Region]]:
        return await asyncio.to_thread(self._captioner.caption, photos)


class RemoteCaptioner:
    """A `Captioner` whose model runs in the captioning deployment. Stored captions never wake that."""

    def __init__(self, handle: DeploymentHandle, model: str | None) -> None:
        unloaded = open_captioner(model)
        self.id, self.max_side = unloaded.id, unloaded.max_side
        self._handle = handle

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        """Sends the shrunken pixels without the files that they came from."""
        answers = [self._handle.caption.remote(replace(one, source=ImageFile(one.file, b""))) for one in photos]
        return [answer.result() for answer in answers]


class Workflows:
    """Runs tasks. Jobs have threads of their own, so a request never waits behind one."""

    def __init__(
        self, store: Store, module: str, at_once: int, captioning: DeploymentHandle, model: str | None
    ) -> None:
        prepare_replica(store)
        import_module(module)  # So that the first request does not wait for it.
        self._threads = thread_count()
        self._requests, self._jobs = ThreadPoolExecutor(at_once), ThreadPoolExecutor(at_once)
        self._captioner = RemoteCaptioner(captioning, model)

    async def perform(self, task: Task, files: Sequence[ImageFile], threads: int) -> bytes:
        return await asyncio.wrap_future(self._requests.submit(self._perform, threads, None, task, files, silent))

    async def perform_job(self, job: int, threads: int) -> None:
        await asyncio.wrap_future(self._jobs.submit(run_job, job, functools.partial(self._perform, threads, job)))

    def _perform(
        self, threads: int, job: int | None, task: Task, files: Sequence[ImageFile], progress: Progress
    ) -> bytes:
        use_threads(max(threads, self._threads))
        return to_json(task.perform(files, Context(progress, self._captioner, job)), inf_nan_mode="null")
