"""Captions that come as text: a JSON line an image."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from phototrace.captioning.captioner import Region
from phototrace.commonsense.results import Described
from phototrace.errors import InputError, LimitError
from phototrace.tables import read_lines

MAX_CAPTIONS = 300
MAX_LETTERS = 2000
LINE = '{"file": "a.jpg", "captions": ["a dog on the grass"]}'


def described_by(file: str, captions: Sequence[str]) -> Described:
    """The captions keep their order, which counts as their rank."""
    if len(captions) > MAX_CAPTIONS or any(len(caption) > MAX_LETTERS for caption in captions):
        raise LimitError(f"an image may have {MAX_CAPTIONS} captions of {MAX_LETTERS} letters each")
    tidied = (" ".join(_storable(text).split()) for text in captions)
    regions = [Region(box=None, caption=text, confidence=1) for text in tidied if text]
    return Described(file=_storable(file), regions=regions)


def _storable(text: str) -> str:
    """JSON can spell a null and half a surrogate pair, which are not text."""
    return text.replace("\0", " ").encode(errors="replace").decode()


def iter_captions(path: Path) -> Iterator[Described]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                yield _described(line)
            except InputError as error:
                raise type(error)(f"{path}, line {number}: {error}") from error


def read_captions(path: Path) -> list[Described]:
    if not (described := list(iter_captions(path))):
        raise InputError(f"{path} is empty; each line should look like {LINE}")
    return described


def _described(line: str) -> Described:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON ({getattr(error, 'msg', 'nested too deeply')}); expected {LINE}") from error
    fields = {key.casefold(): value for key, value in record.items()} if isinstance(record, dict) else {}
    file, captions = fields.get("file"), fields.get("captions")
    if not (isinstance(file, str | int) and isinstance(captions, list) and all(isinstance(c, str) for c in captions)):
        raise InputError(f"expected a name and a list of captions, as in {LINE}")
    return described_by(str(file), captions)
