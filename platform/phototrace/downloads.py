"""Fetching a large public file."""

import http.client
import urllib.request
from pathlib import Path

from phototrace.errors import InputError, UnavailableError
from phototrace.progress import Progress, silent

MEGABYTE = 1 << 20
TIMEOUT_SECONDS = 60


def download(url: str, path: Path, progress: Progress = silent) -> None:
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{url} is not an http or https address")
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
            size = int(response.headers.get("Content-Length", 0))
            while chunk := response.read(MEGABYTE):
                file.write(chunk)
                progress("Downloading megabytes", file.tell() // MEGABYTE, size // MEGABYTE)
            if file.tell() < size:
                raise OSError(f"the connection closed after {file.tell():,} of {size:,} bytes")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UnavailableError(f"cannot download {url}: {error}. Try again, or fetch it yourself") from error
