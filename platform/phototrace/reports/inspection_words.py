"""An inspection in plain sentences. Claims are told as claims, and their absence counts for nothing."""

from collections import Counter
from collections.abc import Iterator

from phototrace.images.claims.credentials import Credentials, Manifest
from phototrace.images.claims.read import Claims
from phototrace.investigation.inspection import NO_BACKBONE, NO_DETAIL, Inspection
from phototrace.text import counted

CAVEAT = (
    "Claims can be forged or stripped, so their absence means nothing. "
    "Many edits leave no trace that can be found: finding nothing does not show that an image is authentic."
)
RELATIONSHIPS = {"parentOf": "parent", "componentOf": "component", "inputTo": "input"}
PREVIEWS = {
    "same": "shows the same picture, as far as its size can tell",
    "changed": "differs from the picture in the outlined area: one of the two was changed after the other was made",
    "wider": "shows more than the picture does, as it would if the picture had been cropped since",
    "narrower": "shows only part of the picture",
    "unmatched": "could not be laid over the picture: it shows something else, or has too little detail",
}


def pixel_sentences(one: Inspection) -> Iterator[str]:
    kinds = Counter(region.kind for region in one.regions)
    if pairs := kinds.pop("cloned", 0) // 2:
        yield f"Possible cloning: {counted(pairs, 'pair')} of regions {_agreeing('match', 'es', pairs)} in fine detail."
    for kind, count in kinds.items():
        yield f"{counted(count, 'region')} {_agreeing('look', 's', count)} {kind} in."
    if one.flagged:
        rate = f"{one.false_alarm_rate:.0%}"
        yield f"The score is {one.score:.1f}, and above 0 is flagged."
        yield f"So are about {rate} of everyday genuine photos, and more of some kinds."
    elif NO_DETAIL not in one.left_out:
        sought = "cloned" if NO_BACKBONE in one.left_out else "cloned, pasted or filled"
        yield f"No {sought} region was found (score {one.score:.1f}; above 0 is flagged)."
    yield from one.left_out


def preview_sentences(one: Inspection) -> list[str]:
    return [f"The {preview.name} in the file {PREVIEWS[preview.verdict]}." for preview in one.previews]


def claim_sentences(claims: Claims) -> Iterator[str]:
    if claims.generated:
        yield f"The file says that a generator made all or part of it: {'; '.join(claims.generation)}."
    yield from _credentials(claims.credentials)
    yield from (f"Note: {note}." for note in claims.notes)


def headlines(one: Inspection) -> Iterator[str]:
    """What an investigation's conclusion repeats."""
    if one.claims.generated or one.claims.credentials.state != "none":
        yield " ".join(claim_sentences(one.claims))
    told = zip(one.previews, preview_sentences(one), strict=True)
    yield from (sentence for preview, sentence in told if preview.verdict in ("changed", "wider"))
    if one.flagged:
        yield " ".join(("Taken alone, the picture is flagged.", *pixel_sentences(one)))


def manifest_words(manifest: Manifest) -> str:
    """Who, when, with what, and what was done. Empty where there is no manifest."""
    actions = [
        action.action.removeprefix("c2pa.").replace("_", " ") + f" ({action.tool})" * bool(action.tool)
        for action in manifest.actions
    ]
    parts = {"Signer": manifest.signer, "Signed": manifest.signed, "Tool": manifest.tool, "Actions": ", ".join(actions)}
    return " ".join(f"{name}: {value}." for name, value in parts.items() if value)


def ingredient_lines(manifest: Manifest, depth: int = 0) -> Iterator[tuple[int, str, bytes | None]]:
    """The tree, flattened: each ingredient's depth, words and thumbnail."""
    for one in manifest.ingredients:
        role = RELATIONSHIPS.get(one.relationship, one.relationship)
        yield depth, f"Claimed {role}: “{one.title or 'untitled'}”. {manifest_words(one)}".strip(), one.thumbnail
        yield from ingredient_lines(one, depth + 1)


def _credentials(credentials: Credentials) -> Iterator[str]:
    yield {
        "none": "It has no Content Credentials.",
        "remote": f"It says that its Content Credentials are at {credentials.address}, which was not fetched.",
        "intact": "Its Content Credentials are intact: the content is as it was signed.",
        "broken": f"Its Content Credentials are broken: {'; '.join(credentials.problems)}.",
    }[credentials.state]
    if not credentials.id:
        return
    yield manifest_words(credentials)
    yield {
        None: "No trust list was given, so the signer's name is unchecked.",
        True: "The signer is on the trust list.",
        False: "The signature is not by anyone on the trust list.",
    }[credentials.trusted]
    if credentials.expires:
        yield f"The certificate {'expired' if credentials.expired else 'expires'} on {credentials.expires:%Y-%m-%d}."


def _agreeing(verb: str, ending: str, count: int) -> str:
    return verb + ending * (count == 1)
