"""The common-sense check as a page, with each finding's box drawn on its image."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from phototrace.commonsense.results import CAVEAT, Check
from phototrace.images.photo import Skipped
from phototrace.reports.names import short_names
from phototrace.reports.page import render_page


def check_page(results: Sequence[Check | Skipped], previews: Mapping[str, bytes]) -> str:
    names = short_names(list(dict.fromkeys(one.file for one in results)))
    renamed = [one.model_copy(update={"file": names[one.file]}) for one in results]
    return render_page("check.html", **check_context(renamed, previews))


def check_context(results: Sequence[Check | Skipped], previews: Mapping[str, bytes]) -> dict[str, Any]:
    """For `check_body.html`. `previews` holds JPEG files by the image's hash."""
    checks = sorted((one for one in results if isinstance(one, Check)), key=lambda one: (not one.flagged, -one.score))
    shown = [previews.get(one.sha256 or "") for one in checks]
    pictures = [Markup(annotated_svg(one, file)) if file else None for one, file in zip(checks, shown, strict=True)]
    return {
        "checks": list(zip(checks, pictures, strict=True)),
        "checks_flagged": sum(one.flagged for one in checks),
        "checks_skipped": [one for one in results if isinstance(one, Skipped)],
        "check_caveat": CAVEAT,
    }


def annotated_svg(check: Check, jpeg: bytes) -> str:
    """Boxes are numbered as the findings are. They lie over the picture, which is left as it is."""
    labels: dict[Any, list[str]] = {}
    for number, finding in enumerate(check.findings, 1):
        if finding.box:
            labels.setdefault(finding.box, []).append(str(number))
    address = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    return render_page("check_picture.svg", check=check, address=address, labels=labels)
