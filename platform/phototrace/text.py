"""Making users' names and words fit to show."""

import os


def path_text(path: str | os.PathLike[str]) -> str:
    """A file's name need not be UTF-8; the bytes that are not are written as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def printable(text: str) -> str:
    """With spaces for control characters, which neither XML nor Postgres can hold. Persian needs its joiners."""
    return "".join(letter if letter.isprintable() or letter in "\u200c\u200d" else " " for letter in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
