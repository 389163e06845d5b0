"""Captions as DenseCap learns and is scored on them."""

import re
import unicodedata

MAX_WORDS = 10
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")


def words_of(caption: str) -> list[str]:
    """In lower case, without punctuation."""
    return _WORD.findall(unicodedata.normalize("NFKC", caption).lower().replace("\u2019", "'"))
