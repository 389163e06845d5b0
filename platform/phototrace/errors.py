"""Errors that a user can act on. Every interface shows their message as one line, with no traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class PhototraceError(Exception):
    """Says what is wrong and, where it can, how to mend it."""


class InputError(PhototraceError):
    """What the user supplied cannot be used."""


class LimitError(InputError):
    """The input is past a stated limit."""


class NotFoundError(InputError):
    """Nothing is stored under that name or id."""


class UnavailableError(PhototraceError):
    """A database, model or cluster cannot be reached or used."""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")


def describe(error: BaseException) -> str:
    """One line that says what went wrong."""
    return str(error) if isinstance(error, PhototraceError) else f"{type(error).__name__}: {first_line(error)}"
