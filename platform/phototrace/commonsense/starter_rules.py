"""The starter rules in memory, answering as the database does for a new default set."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from phototrace.commonsense.rules import Entry, Match, Origin, Rule
from phototrace.commonsense.starter import FILES


class StarterRules:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._by_first_word: dict[str, list[Entry]] = defaultdict(list)
        for file in FILES.values():
            for entry in file.entries():
                self._entries[entry.text, entry.kind].append(entry._replace(credit=file.name))
                self._by_first_word[entry.text.partition(" ")[0]].append(entry)

    def look_up(self, texts: Sequence[str]) -> list[Match]:
        return [Match(text, self._count((text, "normal")), self._count((text, "abnormal"))) for text in texts]

    def rules(self, keys: Sequence[tuple[str, str]]) -> list[Rule]:
        return [
            Rule(text=own[0].text, kind=own[0].kind, count=self._count(key), sources=[one.credit for one in own])
            for key in dict.fromkeys(keys)
            if (own := self._entries.get(key))
        ]

    def commonest(self, first: str, later: str | None, limit: int) -> list[Rule]:
        counts: Counter[str] = Counter()
        for one in self._by_first_word.get(first.partition(" ")[0], ()):
            rest = one.outline.split("|")[1:]
            if one.kind == "normal" and one.text.startswith(f"{first} ") and rest and later in (None, *rest):
                counts[one.text] += one.count
        ranked = sorted(counts, key=lambda text: (-counts[text], len(text), text))
        return self.rules([(text, "normal") for text in ranked[:limit]])

    def abnormal(self) -> list[tuple[Rule, Origin, str]]:
        keys = sorted(key for key in self._entries if key[1] == "abnormal")
        return [(self.rules([key])[0], "starter", self._entries[key][0].outline) for key in keys]

    def vouched(self) -> list[tuple[Rule, str]]:
        return []

    def pairs(self, things: int) -> list[tuple[str, str, int]]:
        weights: Counter[tuple[str, str]] = Counter()
        totals: Counter[str] = Counter()
        for entry in (one for own in self._entries.values() for one in own if one.kind == "normal"):
            weight = math.ceil(math.sqrt(entry.count))
            for first, second in combinations(sorted(entry.outline.split("|")[::2]), 2):
                if first != second:
                    weights[first, second] += weight
                    totals.update({first: weight, second: weight})
        common = set(sorted(totals, key=lambda thing: (-totals[thing], thing))[:things])
        return [(*pair, weight) for pair, weight in weights.items() if common.issuperset(pair)]

    def _count(self, key: tuple[str, str]) -> int:
        return sum(one.count for one in self._entries.get(key, ()))
