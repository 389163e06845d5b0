import math
from collections import defaultdict

import pytest

from phototrace.provenance.scoring.edit_names import _tone


@pytest.mark.parametrize(("slope", "words"), [(-64, "contrast -50%"), (-132, "colours moved by 1 levels of 255")])
def test_contrast_is_never_said_to_fall_by_more_than_all_of_it(slope, words):
    assert _tone(defaultdict(float, {"tone.slope": math.asinh(slope / 2)})) == words
