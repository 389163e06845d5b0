"""Judging captions against a rule set, in the paper's mode and in the default one."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

from phototrace.captioning.region import UNNAMED, Region
from phototrace.commonsense.anomaly import NOTABLE, Anomaly
from phototrace.commonsense.calibration import Calibration
from phototrace.commonsense.cooccurrence import MAX_THINGS, Cooccurrences, Embed
from phototrace.commonsense.facts import outline
from phototrace.commonsense.model_evidence import USUAL_PASTED
from phototrace.commonsense.patterns import Pattern
from phototrace.commonsense.results import PAPER_K, CheckOptions, Described, Finding, Verdict
from phototrace.commonsense.rules import Match, Origin, Rule
from phototrace.commonsense.scene import Scene, Statement
from phototrace.commonsense.scoring import AnomalyScorer, scene_weight
from phototrace.commonsense.standardise import is_english, standard_text, tokenise, with_article
from phototrace.images.photo import Skipped

MAX_FINDINGS = 5
NEAREST = 3


class Rules(Protocol):
    """One version of a rule set."""

    def look_up(self, texts: Sequence[str]) -> list[Match]: ...
    def rules(self, keys: Sequence[tuple[str, str]]) -> list[Rule]: ...
    def commonest(self, first: str, later: str | None, limit: int) -> list[Rule]: ...
    def abnormal(self) -> list[tuple[Rule, Origin, str]]: ...
    def vouched(self) -> list[tuple[Rule, str]]: ...
    def pairs(self, things: int) -> list[tuple[str, str, int]]: ...


def load_scorer(rules: Rules, embed: Embed) -> AnomalyScorer:
    patterns = [Pattern.from_outline(*one) for one in rules.abnormal()]
    return AnomalyScorer(Cooccurrences(rules.pairs(MAX_THINGS), embed), patterns, rules.vouched())


def judgeable(image: Described | Skipped) -> Described | Skipped:
    """Captions that cannot be understood would otherwise pass as ordinary."""
    if isinstance(image, Skipped):
        return image
    if not image.regions:
        return Skipped(file=image.file, reason="no captions to judge")
    if not any(is_english(region.caption) for region in image.regions):
        return Skipped(file=image.file, reason="the captions are not in English")
    return image


_read = lru_cache(maxsize=1 << 14)(Statement.read)


def top_statements(regions: Sequence[Region], k: int | None) -> list[Statement]:
    """The k most confident captions, once duplicates are dropped."""
    distinct: dict[tuple[str, ...], Region] = {}
    for region in sorted(regions, key=lambda region: -region.confidence):
        if words := tuple(filter(lambda word: word[-1].isalnum(), tokenise(region.caption))):
            distinct.setdefault(words, region)
    return [_read(region) for region in list(distinct.values())[:k]]


def weigh_images(
    scorer: AnomalyScorer, images: Sequence[Described], options: CheckOptions
) -> list[tuple[Scene, list[Anomaly]]]:
    scenes = [Scene(top_statements(image.regions, options.k)) for image in images]
    return list(zip(scenes, scorer.weigh(scenes, options), strict=True))


def calibrate(scorer: AnomalyScorer, name: str, genuine: Sequence[Described], options: CheckOptions) -> Calibration:
    """Abnormal Rules added by hand are left out: they flag whatever the threshold, and must not raise it."""
    weighed = weigh_images(scorer, genuine, options)
    return Calibration(name, [scene_weight([one for one in own if not one.is_ruled_out]) for _, own in weighed])


def judge_as_paper(images: Sequence[Described], rules: Rules, options: CheckOptions) -> list[Verdict]:
    """Flags an image if any of its top k captions is absent from NR or present in AR. The score is their share."""
    tops = [top_statements(image.regions, options.k or PAPER_K) for image in images]
    matches = {one.text: one for one in rules.look_up([standard_text(one.words) for top in tops for one in top])}
    listed = [] if options.normal_only else [(text, "abnormal") for text, match in matches.items() if match.abnormal]
    broken = {rule.text: rule for rule in rules.rules(listed)}
    commonest = lru_cache(maxsize=None)(rules.commonest)
    verdicts = []
    for top in tops:
        odd = [one for one in top if (text := standard_text(one.words)) in broken or not matches[text].normal]
        findings = [_paper_finding(one, broken.get(standard_text(one.words)), commonest) for one in odd]
        verdicts.append(Verdict(score=len(odd) / max(1, len(top)), flagged=bool(odd), findings=findings))
    return verdicts


def _paper_finding(statement: Statement, rule: Rule | None, commonest: Callable[..., list[Rule]]) -> Finding:
    first, later, *_ = [*(thing.name for thing in statement.things), None, None]
    return Finding(
        box=statement.region.box,
        caption=statement.region.caption,
        statement=standard_text(statement.words),
        outline=outline(statement.words),
        reason="abnormal_rule" if rule else "no_normal_rule",
        explanation="is an abnormal rule" if rule else "is not among the normal rules",
        score=1,
        rule=rule,
        nearest=[] if rule or not first else commonest(first, later, NEAREST) or commonest(first, None, NEAREST),
    )


def judge_by_weight(
    images: Sequence[Described], rules: Rules, scorer: AnomalyScorer, calibration: Calibration, options: CheckOptions
) -> list[Verdict]:
    threshold = max(0, calibration.threshold(options.false_alarm_rate))
    nearest = lru_cache(maxsize=None)(lambda *things: _nearest(rules, scorer.cooccurrences, *things))
    verdicts = []
    weighed = weigh_images(scorer, images, options)
    unvouched = weigh_images(scorer.without_vouching(), images, options) if scorer.vouched else weighed
    for (scene, anomalies), (_, otherwise) in zip(weighed, unvouched, strict=True):
        odd = [one for one in anomalies if one.is_ruled_out or one.weight > threshold][:MAX_FINDINGS]
        cleared = (
            scorer.vouched.get(one.things) for one in otherwise if one.weight > threshold and not one.is_ruled_out
        )
        findings = [_finding(scene, one, calibration, nearest(one.subject, one.object)) for one in odd]
        score = max([calibration.score(scene_weight(anomalies)), *(finding.score for finding in findings)])
        verdicts.append(
            Verdict(score=score, flagged=bool(findings), findings=findings, cleared_by=list(filter(None, cleared)))
        )
    return verdicts


def _finding(scene: Scene, anomaly: Anomaly, calibration: Calibration, nearest: list[Rule]) -> Finding:
    region = (anomaly.statement or scene.best_statement(anomaly.subject, anomaly.object)).region
    rule = anomaly.pattern.rule if anomaly.pattern else None
    by_pixels = anomaly.pasted > max(anomaly.weight / 2, -USUAL_PASTED)
    return Finding(
        box=region.box if anomaly.pasted or anomaly.misfit > 0 else scene.box_of(anomaly.subject, region.box),
        caption=region.caption,
        statement=" ".join(filter(None, anomaly.parts)),
        outline="" if anomaly.subject == UNNAMED else "|".join(anomaly.parts).removesuffix("|"),
        reason="abnormal_rule" if rule else "looks_pasted" if by_pixels else "unusual",
        explanation=_explanation(anomaly),
        score=1 if anomaly.is_ruled_out else calibration.score(anomaly.weight),
        contributions=anomaly.contributions,
        rule=rule,
        nearest=[] if anomaly.subject == UNNAMED else nearest,
    )


def _explanation(anomaly: Anomaly) -> str:
    """Each ground, with its weight if there are several."""
    label = anomaly.statement and anomaly.statement.region.label
    words = {
        "size": "is shown larger than it could be, since it stands no nearer",
        "misfit": f"the rest of the picture does not suggest {with_article(label) if label else 'it'}",
        "pasted": "looks pasted in, by its pixels" if anomaly.pasted > -USUAL_PASTED else "has faint traces of pasting",
        "strange": "is in a picture that looks strange as a whole to a model",
        "doubt": "sounds unlikely or strange to two language models",
    }
    weights, grounds = anomaly.contributions, {}
    if anomaly.pattern:
        grounds["rules"] = f'breaks the abnormal rule "{anomaly.pattern.rule.text}"'
    elif known := anomaly.counts:
        counts = f"the normal rules pair these or similar things {known.seen:.1f} times"
        verdict = "is rare" if known.oddness > NOTABLE else "is unusual"
        grounds["rules"] = f"{verdict}: {counts}, where chance gives {known.expected:.1f}"
    heaviest = max(weights, key=weights.__getitem__, default="")
    grounds |= {name: text for name, text in words.items() if weights.get(name, 0) > NOTABLE or name == heaviest}
    said = [text + f" (weight {weights.get(name, 0):.1f})" * (len(grounds) > 1) for name, text in grounds.items()]
    return ", and ".join(said) + ", though it breaks no rule" * ("rules" not in grounds)


def _nearest(rules: Rules, cooccurrences: Cooccurrences, subject: str, target: str | None) -> list[Rule]:
    """Rules about both things or their neighbours, and then what the subject usually does."""
    subjects = cooccurrences.neighbours(subject, 3)
    targets = cooccurrences.neighbours(target, 2) if target else []
    found = [rule for first in subjects for later in targets for rule in rules.commonest(first, later, 1)][
        : NEAREST - 1
    ]
    found += rules.commonest(subjects[0], None, NEAREST) if subjects else []
    return list({rule.text: rule for rule in found}.values())[:NEAREST]
