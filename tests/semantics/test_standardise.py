import pytest
from hypothesis import given
from hypothesis import strategies as st

from phototrace.commonsense.entries import abnormal_entry, normal_entry, stated_entry
from phototrace.commonsense.facts import facts_in
from phototrace.commonsense.standardise import standardise, tag_words
from phototrace.errors import InputError
from phototrace_training.common_sense import tagger

WORDS = [
    "a",
    "the",
    "dog",
    "dogs",
    "green",
    "is",
    "riding",
    "on",
    "of",
    "top",
    "polar",
    "bear",
    "and",
    "which",
    ",",
    "'s",
    "very",
    "group",
    "flies",
    "3",
    "<fish>",
    "<in>",
    "|",
]
CAPTIONS = st.text(max_size=60) | st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join)


@pytest.mark.parametrize(
    ("caption", "standard"),
    [
        ("a dog is on the green grass", "dog be on grass"),
        ("a person riding a bear", "person ride bear"),
        ("  A DOG is in the air.\n", "dog be in air"),
        ("Two black and white cats were sleeping on an old sofa", "cat be sleep on sofa"),
        ("an orange on an orange plate", "orange on plate"),
        ("a polar bear in the living room", "polar bear in living room"),
        ("the man\u2019s children holding knives", "man child hold knife"),
        ("wombats near the quokkas", "wombat near quokka"),
    ],
)
def test_adjectives_and_articles_go_and_words_take_their_base_form(caption, standard):
    assert standardise(caption) == standard


def test_the_papers_limits_on_normal_rules():
    ten_words = "a man in a hat is riding a brown horse"
    assert normal_entry(ten_words).text == normal_entry(ten_words + " .").text == "man in hat be ride horse"
    assert normal_entry(ten_words + " today") is None
    assert normal_entry("a big brown dog sleeping") is None


@pytest.mark.parametrize(
    ("caption", "facts"),
    [
        ("a herd of zebras standing on top of a hill", [("zebra", "stand on top of", "hill")]),
        ("a man with a dog and a cat", [("man", "with", "dog"), ("man", "with", "cat")]),
        ("a man sits on a bench and a dog runs on the grass", [("man", "sit on", "bench"), ("dog", "run on", "grass")]),
        ("the picture shows a tiger cub in a kitchen", [("picture", "show", "tiger"), ("tiger", "in", "kitchen")]),
        ("a cat in a cup of tea and a spoon", [("cat", "in", "cup"), ("cup", "of", "tea"), ("cat", "in", "spoon")]),
        ("a horse near a man wearing a hat", [("horse", "near", "man"), ("man", "wear", "hat")]),
        ("a child with a kite sitting on grass", [("child", "with", "kite"), ("child", "sit on", "grass")]),
        ("a man on a zebra crossing", [("man", "on", "zebra crossing")]),
        ("a zebra crossing a river", [("zebra", "cross", "river")]),
        ("a baby bird in a house plant", [("bird", "in", "plant")]),
        ("a pig is flying", [("pig", "fly", None)]),
    ],
)
def test_facts(caption, facts):
    found = facts_in(tag_words(caption))
    assert [(one.subject.name, one.relation, one.object and one.object.name) for one in found] == facts


@pytest.mark.parametrize(
    ("statement", "outline"),
    [
        ("A <Sea Animal> is <in> the <dry land>", "<sea animal>|<in>|<dry land>"),
        ("polar bears <with> <reptile>", "polar bear|<with>|<reptile>"),
        ("<person> walking on clouds", "<person>|walk on|cloud"),
        ("<pet> flies", "<pet>|fly"),
    ],
)
def test_general_rules(statement, outline):
    assert abnormal_entry(statement).outline == outline


@pytest.mark.parametrize(
    ("statement", "kind", "reason"),
    [
        ("a purple cow", "abnormal", "every picture"),
        ("<gizmo> <in> <sky>", "abnormal", "not a kind"),
        ("<fish> <in>", "abnormal", "a subject, a relation"),
        ("<fish> <in> <sky>", "normal", "only an abnormal rule"),
        ("a cow", "normal", "at least 3"),
    ],
)
def test_a_statement_that_makes_no_rule_says_why(statement, kind, reason):
    with pytest.raises(InputError, match=reason):
        stated_entry(statement, kind)


@given(CAPTIONS)
def test_any_text_standardises_to_plain_words(caption):
    standard = standardise(caption)
    assert standard == " ".join(standard.split()) == standardise(f" {caption}\n")
    assert not {"a", "an", "the"} & set(standard.split()) and not {"|", "\0"} & set(standard)
    assert all(fact.relation for fact in facts_in(tag_words(caption)))


@given(CAPTIONS)
def test_any_text_is_an_abnormal_rule_or_is_refused(caption):
    try:
        subject, *rest = abnormal_entry(caption).outline.split("|")
    except InputError:
        return
    assert subject and rest


def test_score_on_held_out_scene_graphs(shared):
    _, held_out = tagger.read_examples(shared / "data/captions/vg_regions_with_graphs.csv")
    score = tagger.score(held_out)
    assert min(score["nouns kept"], score["verbs in base form"], score["adjectives dropped"]) > 0.97
    assert min(score["related pairs: precision"], score["related pairs: recall"]) > 0.8
