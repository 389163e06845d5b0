"""A captioner that needs no model, and a rule set that loads at once."""

from itertools import islice

from phototrace.captioning.captioner import Region, open_captioner, without_precision
from phototrace.commonsense.starter import FILES, calibration
from phototrace.images import Box
from phototrace_app.database import transaction
from phototrace_db import rule_changes
from phototrace_db.rule_sets import SourceRow, lock_set, store_calibration


class FakeCaptioner:
    """Captions by file name. The first has the whole image as its box, and the others its middle."""

    max_side = 256

    def __init__(self, captions=None, otherwise=("a dog on the grass",), id="fake"):
        self.captions, self.otherwise, self.id = captions or {}, otherwise, id
        self.seen = []

    def caption(self, photos):
        self.seen += [photo.file for photo in photos]
        return [self.regions(photo) for photo in photos]

    def regions(self, photo):
        whole = Box(x=0, y=0, width=photo.width, height=photo.height)
        middle = Box(x=photo.width // 4, y=photo.height // 4, width=photo.width // 2, height=photo.height // 2)
        captions = self.captions.get(photo.file, self.otherwise)
        return [Region(box=middle if n else whole, caption=one, confidence=0.9**n) for n, one in enumerate(captions)]


def tiny_rules(name="default"):
    """The starter's Abnormal Rules, and the few thousand of its Normal Rules that are most frequent.

    The tests' captions are bare text, so they are calibrated on people's.
    """
    frequent = (entry for entry in FILES["triples"].entries() if entry.count >= 40)
    with transaction() as session:
        row = lock_set(session, name)
        for file, entries in (
            (FILES["triples"], islice(frequent, 3000)),
            (FILES["abnormal"], FILES["abnormal"].entries()),
        ):
            rules, digest = rule_changes.stage(session, entries)
            source = SourceRow(name=file.name, origin="starter", credit="", digest=digest, rules=rules, photos=[])
            rule_changes.adopt_staged(session, row, source)
        for captioner in ("fake", "by width", without_precision(open_captioner().id)):
            store_calibration(session, row, captioner, *calibration(None))
