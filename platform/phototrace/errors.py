"""Errors that a user can act on. Every interface shows their message as one line, with no traceback."""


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
