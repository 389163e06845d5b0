"""The rules that a run's captions give: Normal Rules from genuine photos, Abnormal Rules from forgeries."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from phototrace.commonsense.entries import MIN_RULE_WORDS, abnormal_entry, normal_entry
from phototrace.commonsense.rules import Kind
from phototrace.errors import InputError
from phototrace.progress import Progress
from phototrace_app.checking.rule_building import store_entries


def store_rules(
    captions: Callable[[], Iterable[str]], source: Path, kind: Kind, rule_set: str, credit: str, progress: Progress
) -> str:
    """Replaces what `source` gave the set before, and says what was stored."""
    to_entry = lru_cache(maxsize=1 << 17)(normal_entry if kind == "normal" else abnormal_entry)
    try:
        if not any(map(to_entry, captions())):
            return f"No rule is stored: no caption has {MIN_RULE_WORDS} words besides adjectives and articles"
        built = store_entries(map(to_entry, captions()), str(source.resolve()), rule_set, progress, credit)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return f"{built.rules:,} {kind} rules are in the rule set {rule_set}"
