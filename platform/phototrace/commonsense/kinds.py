"""The kinds of things and places that general rules speak of."""

from collections import defaultdict
from functools import cache
from pathlib import Path

KINDS_FILE = Path(__file__).with_name("data") / "kinds.txt"


@cache
def members() -> dict[str, frozenset[str]]:
    """By kind, written in angle brackets."""
    kinds: dict[str, frozenset[str]] = {}
    for line in KINDS_FILE.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            kind, _, listed = line.partition(": ")
            parts = (kinds[name] if is_kind(name) else {name} for name in listed.split(", "))
            kinds[f"<{kind}>"] = frozenset().union(*parts)
    return kinds


def is_kind(term: str) -> bool:
    return term.startswith("<")


def backdrops() -> frozenset[str]:
    """Anything can have the sky behind it, so a thing is in these only where a caption says so."""
    return members()["<sky>"] | members()["<outer space>"]


def kinds_of(name: str) -> frozenset[str]:
    return _by_member().get(name, frozenset())


def has_a_place(name: str) -> bool:
    """A bag, a sign or a statue can turn up anywhere. What belongs somewhere has a kind that rules can speak of."""
    return bool(kinds_of(name) - {"<likeness>", "<enclosure>"})


@cache
def _by_member() -> dict[str, frozenset[str]]:
    kinds = defaultdict(set)
    for kind, names in members().items():
        for name in names:
            kinds[name].add(kind)
    return {name: frozenset(own) for name, own in kinds.items()}
