"""Reading users' text and CSV files, and writing CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from phototrace.errors import InputError
from phototrace.images.files import ImageFile

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 30
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

type TextFile = Path | ImageFile
"""On disk, or uploaded."""


def read_lines(path: TextFile) -> Iterator[str]:
    """Stream a UTF-8 file's lines, with their line ends."""
    try:
        stream = path.open("rb") if isinstance(path, Path) else path.open()
        with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 and try again") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_table(
    path: TextFile, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """Stream (line number, row) from a CSV file. A row holds the columns asked for that the file has.

    The header is the first line that names every required column, in any letter case and with any usual
    separator. Titles above it, repeats of it, empty rows and Markdown's fences are passed over.
    """
    lines = read_lines(path)
    head = list(islice(lines, HEADER_SEARCH_LINES))
    header_line, separator, header = _find_header(path, head, required)
    columns = {name: header.index(_key(name)) for name in (*required, *optional) if _key(name) in header}
    rows = csv.reader(chain(head[header_line:], lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if "".join(cells) in ("", "```") or (_key(cells[0]) == header[0] and list(map(_key, cells)) == header):
                continue
            line = header_line + rows.line_num
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; "
                    f"put quotes around text that holds {separator!r}"
                )
            yield line, {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
    except csv.Error as error:
        raise InputError(f"{path}, line {header_line + rows.line_num}: {error}") from error


def _key(column: str) -> str:
    return "".join(filter(str.isalnum, column)).casefold()


def _find_header(path: TextFile, head: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(head, 1):
        for separator in SEPARATORS:
            header = [_key(cell) for cell in line.split(separator)]
            if all(_key(name) in header for name in required):
                return number, separator, header
    raise InputError(f"{path} has no header line with these columns: {', '.join(required)}")


def spreadsheet_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows([spreadsheet_text(cell) for cell in row] for row in chain([columns], rows))
    return text.getvalue()


def spreadsheet_file(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return to_csv(columns, rows).encode("utf-8-sig")  # Without the byte-order mark, Excel misreads accents.
