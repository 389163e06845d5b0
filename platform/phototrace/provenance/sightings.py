"""What an analyst knows of an image that its pixels do not show: where and when it was first seen."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from phototrace.errors import InputError
from phototrace.provenance.decisions import Note
from phototrace.tables import TextFile, read_table

DAY_LENGTH = len("2024-03-01")
COLUMNS = ("address", "first_seen", "note")
WIDEST_ZONE = timedelta(hours=14)
YEAR_LAST = re.compile(r"^(\d\d?)[./-](\d\d?)[./-](\d{4})\b")


def checked_time(text: str) -> str:
    """As ISO 8601, and no more exact than it was given: a day stays a day, and no zone is made up."""
    if not (text := text.strip()):
        return ""
    moment = _parse(text)
    if ":" not in text and "T" not in text:
        return moment.date().isoformat()
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def _parse(text: str) -> datetime:
    from dateutil import parser

    # Parsed with two sets of guesses, which agree only if the text leaves nothing to guess.
    guesses = ((False, datetime(2000, 1, 1)), (not text[:4].isdecimal(), datetime(2004, 3, 3)))
    try:
        one, other = (parser.parse(text, default=default, dayfirst=first, tzinfos=_zone) for first, default in guesses)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text!r} is not a time; write it as 2024-03-01 or 2024-03-01 14:30+01:00") from error
    if one != other or not 1800 < one.year < 9000:
        raise InputError(f"{text!r} could be more than one day; write it with the year first, as in 2024-03-01")
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a zone's name can mean several offsets")
    return offset


class Sighting(BaseModel, frozen=True, extra="forbid"):
    file: str
    address: Note = ""
    """Only ever shown as text, and never fetched."""
    first_seen: Annotated[str, AfterValidator(checked_time)] = ""
    note: Note = ""

    @property
    def moment(self) -> datetime:
        moment = datetime.fromisoformat(self.first_seen)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def is_before(self, other: Sighting) -> bool:
        """Surely so. A day lasts until its end, and times without a zone are taken to share one."""
        length = timedelta(days=1, seconds=-1) if len(self.first_seen) == DAY_LENGTH else timedelta()
        zoned = {datetime.fromisoformat(one.first_seen).tzinfo is not None for one in (self, other)}
        return self.moment + length + WIDEST_ZONE * (len(zoned) - 1) < other.moment


def read_sightings(path: TextFile) -> list[Sighting]:
    """From a CSV file with the column `file`, and any of `COLUMNS`. A blank cell changes nothing."""
    rows = dict(read_table(path, ["file"], COLUMNS))
    if not any(len(row) > 1 for row in rows.values()):
        raise InputError(f"{path} needs rows with one of these columns beside file: {', '.join(COLUMNS)}")
    year_first = _date_order(row.get("first_seen", "") for row in rows.values())
    sightings = []
    for line, row in rows.items():
        row["first_seen"] = YEAR_LAST.sub(year_first, row.get("first_seen", ""))
        try:
            sightings.append(Sighting(file=row.pop("file"), **{name: cell for name, cell in row.items() if cell}))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    return sightings


def _date_order(times: Iterable[str]) -> str:
    """A spreadsheet saves a whole column one way, so a 25/11/2024 in it says how to read 01/03/2024.

    Returns the template that puts the year first, or changes nothing where the column does not show one order.
    """
    dates = list(filter(None, map(YEAR_LAST.match, times)))
    shown = [order for day, order in ((1, r"\3-\2-\1"), (2, r"\3-\1-\2")) if any(int(x[day]) > 12 for x in dates)]
    return shown[0] if len(shown) == 1 else r"\g<0>"
