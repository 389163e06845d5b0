"""Adding to the rules' suspicions what models make of an image: of a thing's surroundings, and of a caption's words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from phototrace.commonsense.doubts import joint_doubt
from phototrace.commonsense.scene import Scene, Statement
from phototrace.commonsense.suspicion import Suspicion

DOUBT_WEIGHT = 0.5
"""Low enough that one clear breach of a rule flags among captions that sound ordinary."""


def with_misfits(scene: Scene, suspicions: Sequence[Suspicion]) -> Iterator[Suspicion]:
    """A misfit adds to its subject's heaviest suspicion. A good fit takes from all that are only rare pairs."""
    misfits = {one.region.label: one.region.misfit for one in scene.statements if one.region.misfit is not None}
    raised = set()
    for one in sorted(suspicions, key=lambda one: -one.weight):
        misfit = misfits.get(one.subject, 0) * scene.support(one.subject)
        if misfit > 0 and one.subject not in raised:
            raised.add(one.subject)
            yield replace(one, weight=one.weight + misfit, misfit=misfit)
        else:
            yield one if one.pattern else replace(one, weight=one.weight + min(0, misfit))


def with_doubt(scene: Scene, suspicions: list[Suspicion], is_vouched: Callable[[Suspicion], bool]) -> list[Suspicion]:
    """The captions' doubt adds to the heaviest suspicion, or stands by itself where it outweighs a merely rare pair."""
    own = [(_about(one), one.region.doubt) for one in scene.statements if one.region.doubt is not None]
    if not own:
        return suspicions
    own = [(about, min(0, doubt) if is_vouched(about) else doubt) for about, doubt in own]
    doubt = DOUBT_WEIGHT * joint_doubt([doubt for _, doubt in own])
    weight = max([0, *(one.weight for one in suspicions)])
    first = next((one for one in suspicions if one.weight == weight), None)
    if first is None or not (first.pattern or weight > doubt):
        first, _ = max(own, key=lambda one: one[1])
    others = (_at_most(one, weight + doubt) for one in suspicions if one is not first)
    return [replace(first, weight=weight + doubt, doubt=doubt), *others]


def _at_most(suspicion: Suspicion, weight: float) -> Suspicion:
    return replace(suspicion, weight=min(suspicion.weight, weight))


def _about(statement: Statement) -> Suspicion:
    fact = next((fact for fact in statement.facts if fact.object), next(iter(statement.facts), None))
    if fact:
        return Suspicion(fact.subject.name, fact.relation, fact.object and fact.object.name, 0, statement=statement)
    return Suspicion(statement.things[0].name if statement.things else "picture", "", None, 0, statement=statement)
