"""Rules: searching, adding and removing them, and where they disagree."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial

import streamlit as st

from phototrace.commonsense.rules import DEFAULT_SET, Conflict, Kind, Rule, RuleSet
from phototrace.text import counted
from phototrace_app.checking import rules
from phototrace_dashboards import widgets
from phototrace_dashboards.text import attempt, empty, news, notice, redraw, show, when

RULES_LISTED, CONFLICTS_LISTED = 500, 500
KINDS: dict[Kind, str] = {"normal": "Normal (NR)", "abnormal": "Abnormal (AR)"}


def draw() -> None:
    with st.spinner("Loading the starter rules, once"):
        sets = sorted(rules.list_sets(), key=lambda one: one.name != DEFAULT_SET)
    choice, *figures = st.columns(4, vertical_alignment="center")
    with choice:
        rule_set = widgets.choose("Rule set", {one.name: one for one in sets}, lambda one: one.name, "rule set")
    counts = {"Normal rules": rule_set.normal, "Abnormal rules": rule_set.abnormal}
    counts[f"Version, of {when(rule_set.updated_at)}"] = rule_set.version
    for column, (title, count) in zip(figures, counts.items(), strict=True):
        column.metric(title, f"{count:,}", border=True)
    _add(rule_set)
    news()
    _undo(rule_set)
    if not rule_set.normal + rule_set.abnormal:
        empty("This set has no rules yet. Add one above.", "phototrace rules build CAPTIONS")
        return
    sections = {"Search": _search, "Conflicts": _conflicts, "Sources": _sources}
    widgets.tabs("rules tabs", {title: partial(section, rule_set) for title, section in sections.items()})


def _add(rule_set: RuleSet) -> None:
    with st.form("add a rule"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            words = st.text_input("New rule", placeholder="A short caption: what is where, or what does what")
            kind = widgets.switch("Kind", KINDS, "new kind")
            asked = st.form_submit_button("Add rule", type="primary", icon=":material/add:")
        if asked:
            with attempt():
                rule = rules.add_rule(words, kind, rule_set.name)
                added = f"Added the {kind} rule “{rule.text}”, which is how captions like it are standardised."
                redraw(f"{added} {rule.note}", tone="warn" if rule.replaced else "good")


def _undo(rule_set: RuleSet) -> None:
    """Takes a place even with nothing to undo, so that what follows is not built again."""
    removals = st.session_state.get(f"removed from {rule_set.name}")
    with st.container():
        if removals and st.button("Undo the last removal", f"undo {len(removals)}", icon=":material/undo:"):
            with attempt():
                rules.restore_rules(removals[-1], rule_set.name)
                redraw(*dict.fromkeys(f"Restored the {x.kind} rule “{x.text}”." for _, x in removals.pop()))


# A RuleSet holds its version, so what is kept here lasts exactly as long as the rules do.
@lru_cache(maxsize=64)
def _found(rule_set: RuleSet, query: str, kind: Kind | None) -> list[Rule]:
    return rules.search_rules(query, kind, rule_set.name, RULES_LISTED)


@lru_cache(maxsize=4)
def _clashes(rule_set: RuleSet) -> list[Conflict]:
    return rules.conflicts(rule_set.name, CONFLICTS_LISTED)


def _search(rule_set: RuleSet) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(
            "Search",
            placeholder="Words, or their beginnings",
            icon=":material/search:",
            key="query",
            persist_state="page",
        )
        kinds: dict[Kind | None, str] = {None: "All"} | KINDS
        kind = widgets.switch("Show", kinds, "shown kind")
    if not (found := _found(rule_set, query, kind)):
        notice("info", "No rule has all of these words.")
        return
    listed = f"The {RULES_LISTED} most frequent rules" if len(found) == RULES_LISTED else counted(len(found), "rule")
    bar = _bar(f"{listed}. Tick rules to remove them.")
    rows = [{"Rule": x.text, "Kind": x.kind, "Count": x.count, "Sources": ", ".join(x.sources)} for x in found]
    chosen = [found[at] for at in widgets.table("rules", rows, f"rules {hash((rule_set, query, kind))}")]
    with bar:
        _remove(rule_set, chosen, "rule")


def _bar(words: str) -> AbstractContextManager[object]:
    """Room for the buttons that act on a table's ticked rows. On the right, the table's own tools would cover them."""
    with st.container(horizontal=True, vertical_alignment="center"):
        buttons = st.container(horizontal=True, width="content")
        show("soft", words)
    return buttons


def _remove(rule_set: RuleSet, chosen: Sequence[Rule], noun: str) -> None:
    distinct = list({(rule.text, rule.kind): None for rule in chosen})
    label = f"Remove {counted(len(distinct), noun) if distinct else noun}"
    if st.button(label, f"remove {noun} {hash((rule_set, *distinct))}", icon=":material/delete:", disabled=not chosen):
        with attempt():
            removed = [one for text, kind in distinct for one in rules.remove_rule(text, kind, rule_set.name)]
            st.session_state.setdefault(f"removed from {rule_set.name}", []).append(removed)
            redraw(*(f"Removed the {kind} rule “{text}”." for text, kind in distinct))


def _conflicts(rule_set: RuleSet) -> None:
    if not (found := _clashes(rule_set)):
        notice("good", "No normal rule says what an abnormal rule forbids.")
        return
    at_least = "At least " * (len(found) == CONFLICTS_LISTED)
    summary = f"{at_least}{counted(len(found), 'conflict')}: a normal rule says what an abnormal rule forbids."
    bar = _bar(f"{summary} Tick conflicts to remove either side.")
    rows = [
        {"Abnormal rule": x.abnormal.text, "Normal rule": x.normal.text, "Count": x.normal.count}
        | {"Abnormal rule from": ", ".join(x.abnormal.sources), "Normal rule from": ", ".join(x.normal.sources)}
        for x in found
    ]
    chosen = [found[at] for at in widgets.table("conflicts", rows, f"conflicts {hash(rule_set)}")]
    with bar:
        for kind in KINDS:
            _remove(rule_set, [getattr(one, kind) for one in chosen], f"{kind} rule")


def _sources(rule_set: RuleSet) -> None:
    rows = [{"Source": x.name, "Rules": x.rules, "Credit": x.credit} for x in rules.list_sources(rule_set.name)]
    widgets.table("rule-sources", rows)
