"""The default mode with the rules and the calibration that ship."""

import json
from itertools import islice

import pytest

from phototrace.captioning.captioner import Region, open_captioner
from phototrace.commonsense import judge, starter
from phototrace.commonsense.caption_files import described_by
from phototrace.commonsense.check import Checker
from phototrace.commonsense.results import CheckOptions, Described
from phototrace.commonsense.rule_files import read_entries
from phototrace.commonsense.starter_rules import StarterRules
from phototrace.images import Box
from phototrace_app.checking import rules
from phototrace_app.checking.checks import check_captions, mark_finding
from phototrace_app.checking.judging import open_judge, pair_oddness

BEFORE = "HuggingFaceTB/SmolVLM-500M-Instruct + facebook/detr-resnet-50 (recipe 2)"
"""Release 0.2.0's captioner, whose stored checks can still be judged again."""


@pytest.fixture(scope="module", autouse=True)
def fresh_starter_set():
    rules.delete_set("default")


def check(*captions, **options):
    [result] = check_captions([described_by("a.jpg", captions)], CheckOptions(**options))
    return result


def test_it_loads_on_first_use_with_its_credits():
    sources = rules.list_sources()
    assert sum(source.rules for source in sources) > 100_000
    assert all("CC BY" in source.credit or "model-labelled" in source.name for source in sources)


def test_its_rules_were_made_by_todays_standardiser(shared):
    shipped = {entry.text: entry.outline for entry in starter.FILES["coco"].entries()}
    made = filter(None, islice(read_entries(shared / "data/captions/coco.txt"), 10_000))
    assert [entry for entry in made if shipped.get(entry.text, "") < entry.outline] == []


@pytest.mark.parametrize(
    ("captions", "statement", "reason"),
    [
        (["a shark swimming through the desert"], "shark in desert", "abnormal_rule"),
        (["a gazelle", "a gazelle looking up", "the background is a kitchen"], "gazelle in kitchen", "abnormal_rule"),
        (["a person riding a bear"], "person ride bear", "abnormal_rule"),
        (["a tree", "a man riding a bear", "green grass", "a blue sky", "a red hat"], "man ride bear", "abnormal_rule"),
        (["a cow is flying"], "cow fly", "abnormal_rule"),
        (["a giraffe sitting on a toilet"], "giraffe sit on toilet", "unusual"),
    ],
)
def test_the_odd_is_flagged_with_its_reason(captions, statement, reason):
    result = check(*captions)
    first = result.findings[0]
    assert result.flagged and result.score > 0.95
    assert (first.statement, first.reason, first.rule is None) == (statement, reason, reason == "unusual")
    assert first.nearest and all(rule.count for rule in first.nearest)


@pytest.mark.parametrize(
    "captions",
    [
        ["a gazelle grazing near a termite mound"],
        ["a potter shaping a jug in her workshop"],
        ["a cow in a field under a blue sky", "the background is a cloudy sky"],
        ["a man riding a horse on a beach with the ocean behind him"],
        ["a statue of a lion in a city street"],
        ["a teddy bear on a bed"],
        ["a dolphin jumping in the air"],
        ["an orca swimming in the sea with mountains in the background"],
        ["a flower in a field near the ocean"],
        ["a fish on a plate in a city street"],
        ["a giraffe and a goat in a zoo"],
        ["a jet ski on a beach"],
        ["a keyboard on a desk", "a computer next to a bottle of water"],
        ["a fire hydrant in front of an apartment building"],
        ["a truck with sand dumped into it with the sky behind"],
    ],
)
def test_the_ordinary_passes_though_never_written_down(captions):
    assert not check(*captions).flagged


def test_regions_that_agree_score_higher_than_one_that_stands_alone():
    scene = ["a kitchen with a stove", "a pot on a stove", "the background is a kitchen"]
    scores = [check(*scene, *["a tiger", "a tiger lying down"][:count]).score for count in range(3)]
    assert scores[0] < scores[1] < scores[2]


def test_surroundings_that_do_not_suggest_a_thing_count_against_it():
    def judged(misfit, **options):
        captions = [("a goose is on the floor", "goose", misfit), ("a goose in a workshop", None, None)]
        regions = [Region(box=None, caption=text, confidence=1, label=x, misfit=odds) for text, x, odds in captions]
        [result] = check_captions([Described(file="a.jpg", regions=regions, captioner=BEFORE)], CheckOptions(**options))
        return result

    assert judged(-2).score < judged(None).score < judged(4).score
    assert judged(4, rules_only=True).score == judged(None, rules_only=True).score
    [finding] = judged(4).findings
    assert "the rest of the picture does not suggest a goose" in finding.explanation


def test_language_models_doubt_what_no_rule_speaks_of_until_it_is_marked_normal():
    captions = [f"Oddly, {who} is ironing a pancake." for who in ("a tailor", "the tailor", "one tailor")]
    result = check(*captions)
    assert result.findings[0].statement == "tailor iron pancake"
    assert "language models, though it breaks no rule" in result.findings[0].explanation
    assert not check(*captions, rules_only=True).flagged
    assert not check("A tailor is ironing a shirt.", "The tailor is at work.").flagged
    mark_finding(result.id, 0, "normal")
    assert not check(*captions).flagged


def test_nr_only_leaves_out_the_abnormal_rules():
    assert not check("a shark swimming through the desert", normal_only=True, rules_only=True).flagged


@pytest.mark.parametrize("as_text", [False, True])
def test_photos_that_the_calibration_has_not_seen_are_flagged_at_about_the_rate(as_text):
    _, photos = starter.calibration(None if as_text else open_captioner().id)
    options, flagged = CheckOptions(false_alarm_rate=0.1), 0
    with open_judge("default") as opened:
        for fold in range(3):
            seen = judge.calibrate(opened.scorer, "", [one for n, one in enumerate(photos) if n % 3 != fold], options)
            verdicts = judge.judge_by_weight(photos[fold::3], opened.rules, opened.scorer, seen, options)
            flagged += sum(one.flagged for one in verdicts)
    assert 0 < flagged <= 0.15 * len(photos)


def seen(*regions, **options):
    image = Described(file="a.jpg", regions=regions, captioner=open_captioner().id)
    return next(check_captions([image], CheckOptions(**options)))


def named(caption, chance=0.95, box=(0, 0, 50, 50), **evidence):
    label = caption.split()[1]
    return Region(
        box=Box.from_corners(*box), caption=caption, confidence=1, label=label, label_confidence=chance, **evidence
    )


def test_an_odd_thing_that_looks_pasted_counts_for_more_than_either_and_each_part_is_told():
    odd, usual = "a zebra in a kitchen", "a zebra in the grass"
    both = seen(named(odd, pasted=1))
    assert both.score > max(seen(named(odd)).score, seen(named(usual, pasted=1)).score)
    assert both.findings[0].contributions.keys() == {"rules", "pasted"}
    assert "abnormal rule" in both.findings[0].explanation and "looks pasted" in both.findings[0].explanation
    assert seen(named(odd, pasted=1), rules_only=True).score == seen(named(odd), rules_only=True).score
    [alone] = seen(named(usual, pasted=4)).findings
    assert alone.reason == "looks_pasted" and alone.explanation.endswith("though it breaks no rule")


def test_an_unsure_name_gives_no_alarm():
    assert seen(named("a shark in the desert", misfit=1.5)).flagged
    assert not seen(named("a shark in the desert", chance=0.35, misfit=1.5)).flagged


def test_a_broken_rule_flags_however_untouched_and_ordinary_the_picture_looks():
    assert seen(named("an elephant in a kitchen", pasted=-5, misfit=-1, strange=-2)).flagged


def test_a_picture_that_only_looks_strange_says_so():
    [finding] = seen(named("a cat on a sofa", pasted=-2, misfit=0, strange=12)).findings
    assert finding.explanation == "is in a picture that looks strange as a whole to a model, though it breaks no rule"


def test_a_cat_larger_than_a_bus_is_odd_unless_it_is_nearer():
    bus = named("a bus on a street", box=(0, 200, 100, 260))
    behind, before = (named("a cat on a street", box=(100, top, 300, top + 200)) for top in (50, 200))
    assert seen(bus, behind).score > seen(bus, before).score


def test_the_rules_in_memory_judge_as_the_stored_ones_do():
    scenes = ["a giraffe sitting on a toilet"], ["a shark in the desert", "a dune"], ["a dog on the grass"]
    images, in_memory = [described_by("a.jpg", captions) for captions in scenes], Checker(StarterRules(), 0)
    for options in (CheckOptions(rules_only=True), CheckOptions(mode="paper")):
        for stored, own in zip(check_captions(images, options), in_memory.check(images, options), strict=True):
            assert (own.score, own.findings) == (stored.score, stored.findings)


def test_pair_oddness():
    ordinary, odd = pair_oddness([("giraffes", "tree"), ("giraffe", "toilet")])
    assert ordinary < 0 and odd > 1.5


def test_the_command_prints_a_json_line_an_image(cli, tmp_path):
    lines = [{"file": "informant/a.jpg", "captions": ["a whale on a city street"]}, {"file": "b.jpg", "captions": []}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    done = cli("check", "--captions", tmp_path / "in.jsonl", "--json", "--report", tmp_path / "out.html")
    odd, empty = map(json.loads, done.stdout.splitlines())
    assert list(odd)[:4] == ["file", "score", "flagged", "findings"]
    assert (odd["flagged"], empty["flagged"], empty["skipped"]) == (True, None, "no captions to judge")
    report = (tmp_path / "out.html").read_text()
    assert "whale in street" in report and "informant" not in report
