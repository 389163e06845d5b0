"""Adding to the rules' anomalies what models make of an image: of a thing's surroundings, and of a caption's words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from phototrace.commonsense.anomaly import Anomaly
from phototrace.commonsense.plausibility import joint_doubt
from phototrace.commonsense.scene import Scene, Statement

DOUBT_WEIGHT = 0.5
"""Low enough that one clear violation of a rule flags among captions that sound ordinary."""


def with_misfits(scene: Scene, anomalies: Sequence[Anomaly]) -> Iterator[Anomaly]:
    """A misfit adds to its subject's heaviest anomaly. A good fit takes from all that are only rare pairs."""
    misfits = {one.region.label: one.region.misfit for one in scene.statements if one.region.misfit is not None}
    raised = set()
    for one in sorted(anomalies, key=lambda one: -one.weight):
        misfit = misfits.get(one.subject, 0) * scene.support(one.subject)
        if misfit > 0 and one.subject not in raised:
            raised.add(one.subject)
            yield replace(one, weight=one.weight + misfit, misfit=misfit)
        else:
            yield one if one.pattern else replace(one, weight=one.weight + min(0, misfit))


def with_doubt(scene: Scene, anomalies: list[Anomaly], is_vouched: Callable[[Anomaly], bool]) -> list[Anomaly]:
    """The captions' doubt adds to the heaviest anomaly, or stands by itself where it outweighs a merely rare pair."""
    own = [(_about(one), one.region.doubt) for one in scene.statements if one.region.doubt is not None]
    if not own:
        return anomalies
    own = [(about, min(0, doubt) if is_vouched(about) else doubt) for about, doubt in own]
    doubt = DOUBT_WEIGHT * joint_doubt([doubt for _, doubt in own])
    weight = max([0, *(one.weight for one in anomalies)])
    first = next((one for one in anomalies if one.weight == weight), None)
    if first is None or not (first.pattern or weight > doubt):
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
