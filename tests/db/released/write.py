"""Writes a backup for the upgrade tests. Run it with a release's own code first on the path, in a new home:

    PHOTOTRACE_HOME=$(mktemp -d) python write.py RELEASE.backup

`schema-0007.backup` was written by commit 7230608 and `schema-0008.backup` by f52ab0f (0.2.0). The imports are theirs.
"""

import io
import sys
from pathlib import Path

from phototrace.semantics.captioner import Region
from phototrace.semantics.results import CheckOptions
from PIL import Image, ImageFilter
from skimage import data

from phototrace.images import Box, ImageFile
from phototrace.provenance.evidence import Decision
from phototrace_app import cases, checks, indexing, rules
from phototrace_app.database import database, transaction
from phototrace_db import backup, jobs


class Captioner:
    id, max_side = "fake", 256

    def caption(self, photos):
        whole = Box(x=0, y=0, width=100, height=100)
        return [[Region(box=whole, caption="a shark in the desert", confidence=0.9)] for _ in photos]


def upload(name, image):
    image.save(stream := io.BytesIO(), "JPEG", quality=80)
    return ImageFile(name, stream.getvalue())


photo = Image.fromarray(data.astronaut()).resize((200, 200))
versions = [upload("a.jpg", photo), upload("b.jpg", photo.filter(ImageFilter.GaussianBlur(1)).crop((0, 0, 170, 200)))]
case = cases.analyse(versions, name="Caf\N{LATIN SMALL LETTER E WITH ACUTE}")
cases.decide(case.id, Decision(source=0, target=1, verdict="confirm"))
rules.create_set("own", starter=False)
rules.add_rule("a shark in the desert", "abnormal", "own")
cat = upload("cat.jpg", Image.fromarray(data.chelsea()).reduce(3))
list(checks.check_images([cat], CheckOptions(mode="paper", rule_set="own"), Captioner()))
indexing.index([versions[0], upload("cup.jpg", Image.fromarray(data.coffee()).reduce(3))])
with transaction() as session:
    waiting = jobs.JobRow(kind="index", options={}, request_id="waiting")
    jobs.add_job(session, waiting, [upload("rocket.jpg", Image.fromarray(data.rocket()).reduce(4))])
backup.back_up(database(), Path(sys.argv[1]))
