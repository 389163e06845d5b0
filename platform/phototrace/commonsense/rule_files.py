"""Reading rules from the files that people have, as streams, and writing them out."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, get_args
from zipfile import BadZipFile, ZipFile

import ijson

from phototrace.commonsense.caption_files import iter_captions
from phototrace.commonsense.entries import MAX_RULE_LETTERS, abnormal_entry, normal_entry
from phototrace.commonsense.rules import Entry, Kind
from phototrace.errors import InputError, first_line
from phototrace.tables import HEADER_SEARCH_LINES, read_lines, read_table, spreadsheet_text

EXPORT_COLUMNS = ("rule", "kind", "count", "source", "outline")
TEXT_COLUMNS = (("caption",), ("phrase",), ("rule",), ("text",), ("subject", "predicate", "object"))
_STANDARD = re.compile(r"[\w&' -]+")

Read = Entry | None
"""None stands for a caption that was read and left out."""


def read_entries(path: Path, kind: Kind = "normal") -> Iterator[Read]:
    """Visual Genome or COCO JSON (zipped or not), JSON lines of captions, CSV, or text with a caption a line."""
    readers = {".json": _json, ".zip": _json, ".jsonl": _json_lines, ".csv": _table, ".tsv": _table, ".txt": _text}
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if (reader := readers.get(path.suffix.lower() or ".txt")) is None:
        raise InputError(f"cannot tell what {path} holds; its name should end in {', '.join(readers)}")
    return reader(path, kind)


_cached_normal_entry = lru_cache(maxsize=1 << 17)(normal_entry)


def _entry(caption: str, kind: Kind, count: int, path: Path, place: str, number: object) -> Read:
    try:
        return _cached_normal_entry(caption, count) if kind == "normal" else abnormal_entry(caption, count)
    except InputError as error:
        raise InputError(f"{path}, {place} {number}: {error}") from error


def _text(path: Path, kind: Kind) -> Iterator[Read]:
    for number, line in enumerate(read_lines(path), 1):
        if "\0" in line:
            raise InputError(f"{path}, line {number}: not UTF-8 text; save it as UTF-8 and try again")
        if (caption := line.strip()) and not caption.startswith("#"):
            yield _entry(caption, kind, 1, path, "line", number)


def _json_lines(path: Path, kind: Kind) -> Iterator[Read]:
    for image in iter_captions(path):
        yield from (_entry(region.caption, kind, 1, path, "image", image.file) for region in image.regions)


def _json(path: Path, kind: Kind) -> Iterator[Read]:
    number = 0
    try:
        with _opened(path) as stream:
            start = stream.read(4096)
            stream.seek(len(start) - len(start.removeprefix(b"\xef\xbb\xbf")))
            is_list = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
            for caption in ijson.items(stream, "item.regions.item.phrase" if is_list else "annotations.item.caption"):
                number += 1
                if not isinstance(caption, str):
                    raise InputError(f"{path}, caption {number}: {caption!r} is not text")
                yield _entry(caption, kind, 1, path, "caption", number)
    except (ijson.JSONError, BadZipFile, UnicodeDecodeError) as error:
        reason = first_line(error)
        raise InputError(f"{path} is damaged after caption {number}, or is not UTF-8 JSON: {reason}") from error
    if not number:
        raise InputError(f"{path} has neither Visual Genome's regions[].phrase nor COCO's annotations[].caption")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with path.open("rb") as stream:
            yield stream
        return
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".json") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} JSON files; unpack it and name the one with the captions")
        with archive.open(names[0]) as stream:
            yield stream


def _table(path: Path, kind: Kind) -> Iterator[Read]:
    columns = _text_columns(path)
    for line, row in read_table(path, columns, EXPORT_COLUMNS[1:]):
        text, own_kind = " ".join(row[column] for column in columns), (row.get("kind") or kind).lower()
        if own_kind not in get_args(Kind):
            raise InputError(f"{path}, line {line}: the kind is {own_kind!r}, but must be normal or abnormal")
        if not text.strip():
            raise InputError(f"{path}, line {line}: the {columns[0]} is missing")
        count = _count(row.get("count") or "1", path, line)
        entry: Read = Entry(text, own_kind, row.get("outline", ""), count)  # type: ignore[arg-type]
        if entry and not _is_exported(entry):
            entry = _entry(text, entry.kind, count, path, "line", line)
        yield entry and entry._replace(credit=row.get("source", "").replace("\0", ""))


def _text_columns(path: Path) -> tuple[str, ...]:
    for line in islice(read_lines(path), HEADER_SEARCH_LINES):
        cells = {cell.strip(" \"'\r\n").casefold() for cell in re.split(r"[,;\t|]", line)}
        if columns := next((columns for columns in TEXT_COLUMNS if cells.issuperset(columns)), None):
            return columns
    raise InputError(f"{path} has no header with a column caption, phrase, rule or text, or subject, predicate, object")


def _is_exported(entry: Entry) -> bool:
    """An exported rule is standard already, and could change if standardised again. One edited since is not."""
    words = set(entry.text.split())
    return (
        ("|" in entry.outline if entry.kind == "abnormal" else bool(entry.outline))
        and len(entry.text) <= MAX_RULE_LETTERS
        and entry.text.islower()
        and bool(_STANDARD.fullmatch(entry.text))
        and words.isdisjoint(("a", "an", "the"))
        and all(thing and thing.split()[-1] in words for thing in entry.outline.split("|")[::2])
    )


def _count(text: str, path: Path, line: int) -> int:
    if re.fullmatch(r"[0-9]{1,12}(\.00?)?|[1-9](\.[0-9]+)?[Ee]\+0[0-9]", text) and (count := round(float(text))):
        return count
    raise InputError(f"{path}, line {line}: the count is {text!r}, but must be a whole number from 1, with digits only")


def write_entries(stream: IO[str], entries: Iterable[Entry]) -> int:
    writer, written = csv.writer(stream, lineterminator="\n"), 0
    writer.writerow(EXPORT_COLUMNS)
    for entry in entries:
        writer.writerow((entry.text, entry.kind, entry.count, spreadsheet_text(entry.credit), entry.outline))
        written += 1
    return written
