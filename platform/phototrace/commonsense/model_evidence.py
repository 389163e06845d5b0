"""Adding to the rules' anomalies what models make of a thing's surroundings, its pixels, and a caption's words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from phototrace.captioning.region import UNNAMED
from phototrace.commonsense.anomaly import NOTABLE, Anomaly
from phototrace.commonsense.plausibility import joint_doubt
from phototrace.commonsense.scene import Scene, Statement

USUAL_PASTED = -1.5
"""A trace weighs by how far its log odds are above those of the median genuine photo."""
STRANGE_WEIGHT = 0.5
DOUBT_WEIGHT = 0.5
"""Low enough that one clear violation of a rule flags among captions that sound ordinary."""


def with_sight(scene: Scene, anomalies: Sequence[Anomaly]) -> Iterator[Anomaly]:
    """A thing's misfit and its trace of pasting add to its heaviest anomaly, or else stand by themselves.

    A good fit takes from a trace and from a rare pair, but neither it nor the lack of a trace excuses a broken rule.
    """
    misfits = {one.region.label: one.region.misfit for one in scene.statements if one.region.misfit}
    for one in anomalies:
        fit = 0 if one.pattern else min(0, misfits.get(one.subject, 0))
        yield replace(one, weight=one.weight + fit, misfit=fit)
    for statement in scene.statements:
        region = statement.region
        if region.pasted is not None or region.misfit is not None:
            pasted = 0 if region.pasted is None else max(0, region.pasted - USUAL_PASTED)
            if (misfit := region.misfit or 0) > 0:  # A misnamed thing seldom fits.
                misfit *= scene.support(region.label or UNNAMED)
            own = (one for one in anomalies if region.label in (one.subject, one.object or "") and one.weight > NOTABLE)
            alone = _about(statement) if region.label else Anomaly(UNNAMED, "", None, 0)
            first = max(own, key=lambda one: one.weight, default=alone)
            weight = first.weight + pasted + misfit
            yield replace(first, weight=weight, pasted=pasted, misfit=misfit, statement=statement)


def with_strangeness(scene: Scene, anomalies: list[Anomaly], is_vouched: Callable[[Anomaly], bool]) -> list[Anomaly]:
    """How strange the whole picture looks adds to each anomaly, unless a person has called a part of it normal.

    Ordinary looks excuse no broken rule.
    """
    if not scene.statements or (seen := scene.statements[0].region.strange) is None:
        return anomalies
    is_explained = any(is_vouched(_about(one)) for one in scene.statements) or any(map(is_vouched, anomalies))
    strange = STRANGE_WEIGHT * (min(0, seen) if is_explained else seen)
    return [
        one if one.pattern and strange < 0 else replace(one, weight=one.weight + strange, strange=strange)
        for one in anomalies or [_about(scene.statements[0])]
    ]


def with_doubt(scene: Scene, anomalies: list[Anomaly], is_vouched: Callable[[Anomaly], bool]) -> list[Anomaly]:
    """The captions' doubt adds to the heaviest anomaly, or stands by itself where it outweighs a merely rare pair."""
    own = [(_about(one), one.region.doubt) for one in scene.statements if one.region.doubt is not None]
    if not own:
        return anomalies
    own = [(about, min(0, doubt) if is_vouched(about) else doubt) for about, doubt in own]
    doubt = DOUBT_WEIGHT * joint_doubt([doubt for _, doubt in own])
    weight = max([0, *(one.weight for one in anomalies)])
    first = next((one for one in anomalies if one.weight == weight), None)
    if first is None or not (first.pattern or first.pasted or weight > doubt):
        first, _ = max(own, key=lambda one: one[1])
    others = (_at_most(one, weight + doubt) for one in anomalies if one is not first)
    return [replace(first, weight=weight + doubt, doubt=doubt), *others]


def _at_most(anomaly: Anomaly, weight: float) -> Anomaly:
    return replace(anomaly, weight=min(anomaly.weight, weight))


def _about(statement: Statement) -> Anomaly:
    fact = next((fact for fact in statement.facts if fact.object), next(iter(statement.facts), None))
    if fact:
        return Anomaly(fact.subject.name, fact.relation, fact.object and fact.object.name, 0, statement=statement)
    return Anomaly(statement.things[0].name if statement.things else "picture", "", None, 0, statement=statement)
