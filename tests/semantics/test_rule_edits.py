import pytest
from sqlalchemy import text

from phototrace_app.checking import rules
from phototrace_app.checking.rule_building import build_rules

pytestmark = pytest.mark.usefixtures("db")


def test_a_rule_that_replaces_its_opposite_says_so():
    assert rules.add_rule("a dog on a sofa", "normal", "mine").note == ""
    added = rules.add_rule("a dog on a sofa", "abnormal", "mine")
    assert added.replaced == "normal" and "replaces the normal rule “dog on sofa”" in added.note


@pytest.mark.parametrize(
    ("caption", "kind"),
    [("Two small brown dogs are sleeping on the red sofa.", "normal"), ("a <pet> <in> the <sky>", "abnormal")],
)
def test_a_rule_is_found_by_the_caption_that_added_it(caption, kind):
    added = rules.add_rule(caption, kind, "mine")
    assert [rule.text for rule in rules.search_rules(caption, rule_set="mine")] == [added.text]


def test_a_rule_with_no_object_has_conflicts():
    for caption in ("a dog flying over a fence", "a dog flying a kite", "a bird flying over a fence"):
        rules.add_rule(caption, "normal", "mine")
    rules.add_rule("<pet> fly", "abnormal", "mine")
    assert [(x.abnormal.text, x.normal.text) for x in rules.conflicts("mine")] == [("<pet> fly", "dog fly over fence")]


def test_a_removed_rule_comes_back_with_its_counts_and_sources(db, tmp_path):
    def state():
        with db.transaction() as session:
            tables = ("rules", "rule_pairs", "(SELECT normal FROM rule_sets) a", "(SELECT rules FROM rule_sources) b")
            return [sorted(session.execute(text(f"SELECT * FROM {table}")).all()) for table in tables]

    (tmp_path / "a.txt").write_text("a dog on a sofa\n" * 9 + "a dog near a sofa")
    build_rules(tmp_path / "a.txt", rule_set="mine")
    rules.add_rule("a dog on a sofa", "normal", "mine")
    before, removed = state(), rules.remove_rule("a dog on a sofa", "normal", "mine")
    assert state() != before
    for _ in range(2):
        rules.restore_rules(removed, "mine")
        assert state() == before
