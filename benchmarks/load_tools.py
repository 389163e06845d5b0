"""A service and a dashboard to measure, a stopwatch, and clients that cost little of the CPU that they share."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self
from urllib.parse import urlsplit

import numpy as np
import psutil
from urllib3 import encode_multipart_formdata

from phototrace.images import ImageFile

COMMAND = (sys.executable, "-m", "phototrace_cli")


class Stopwatch:
    """Seconds on the clock, and on the processor for this process and all below it."""

    def __enter__(self) -> Self:
        self.clock, self.processor = -time.perf_counter(), -processor_seconds()
        return self

    def __exit__(self, *_: object) -> None:
        self.clock += time.perf_counter()
        self.processor += processor_seconds()

    def __str__(self) -> str:
        return f"{self.clock:.1f} s, {self.processor:.1f} s of processor"


def processor_seconds() -> float:
    own, seconds = psutil.Process(), 0.0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


@dataclass(frozen=True)
class Timing:
    start: float
    end: float
    status: int = 200

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Server:
    def __init__(self, process: psutil.Process, address: str) -> None:
        self.process, self.address = process, address

    def send(self, path: str, files: Sequence[ImageFile] = ()) -> tuple[int, bytes]:
        """A POST of the files, or without any a GET."""
        if not files:
            return self.request("GET", path)
        return self.request("POST", path, *encode_multipart_formdata([("files", (x.name, x.read())) for x in files]))

    def request(self, method: str, path: str, body: bytes | None = None, kind: str = "") -> tuple[int, bytes]:
        connection = http.client.HTTPConnection(self.address, timeout=300)
        try:
            connection.request(method, path, body, {"Content-Type": kind} if kind else {})
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def get(self, path: str) -> Any:
        return json.loads(self.send(path)[1])

    def replicas(self, service: str) -> int:
        return self.get("/readyz").get("replicas", {}).get(service, 0)

    def processes(self, title: str = "") -> list[psutil.Process]:
        found = []
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                found += [process] if title in " ".join(process.cmdline()) else []
        return found

    def megabytes(self) -> float:
        """Of all its processes, with shared pages counted once."""
        return sum(process.memory_full_info().pss for process in self.processes()) / 1e6


@contextmanager
def serving() -> Iterator[Server]:
    command, start = [*COMMAND, "serve", "--port", "0"], time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            address = urlsplit(process.stdout.readline().split()[2]).netloc
            print(f"the service started in {time.monotonic() - start:.1f} s", file=sys.stderr)
            yield Server(psutil.Process(process.pid), address)
        finally:
            process.terminate()


@contextmanager
def dashboard() -> Iterator[str]:
    """Yields its address, with the token."""
    command, start = [*COMMAND, "dashboard", "--port", "0"], time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline()).group()
            print(f"the dashboard started in {time.monotonic() - start:.1f} s", file=sys.stderr)
            yield address
        finally:
            process.terminate()


def unseen(files: Sequence[ImageFile]) -> list[ImageFile]:
    """The same pictures under new hashes, so that nothing stored can answer for them."""
    return [ImageFile(file.name, file.read() + os.urandom(8)) for file in files]


def timed(work: Callable[[Sequence[ImageFile]], int], files: Sequence[ImageFile]) -> Timing:
    files, start = unseen(files), time.monotonic()
    status = work(files)
    return Timing(start, time.monotonic(), status)


def keep_busy(
    work: Callable[[Sequence[ImageFile]], int], inputs: Sequence[Sequence[ImageFile]], clients: int, done: Callable
) -> list[Timing]:
    """Each client sends its next request when the last is answered, until `done()`."""
    turns = cycle(inputs)

    def client(_: int) -> list[Timing]:
        timings = []
        while not done():
            timings.append(timed(work, next(turns)))
        return timings

    with ThreadPoolExecutor(clients) as pool:
        return [timing for timings in pool.map(client, range(clients)) for timing in timings]


def after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def rate(timings: Sequence[Timing]) -> float:
    """Good answers a second, from the first request to the last answer."""
    return statuses(timings).get(200, 0) / (max(x.end for x in timings) - min(x.start for x in timings))


def statuses(timings: Sequence[Timing]) -> dict[int, int]:
    return dict(Counter(timing.status for timing in timings))


def percentiles(timings: Sequence[Timing]) -> str:
    median, tail = np.percentile([timing.seconds for timing in timings], [50, 99])
    return f"p50 {median:.3f} s, p99 {tail:.3f} s of {len(timings)}"


def wait_for(condition: Callable[[], object], seconds: float = 120) -> float:
    """How long it took."""
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > seconds:
            raise TimeoutError(f"waited {seconds} s")
        time.sleep(0.5)
    return time.monotonic() - start
