import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageEnhance

from claims_support import Authority, xmp
from phototrace.errors import InputError
from phototrace.images import ImageFile, load_photo
from phototrace.images.claims.credentials import read_credentials
from phototrace.images.claims.read import read_claims
from phototrace.provenance.claimed import ClaimedLink, find_claimed
from phototrace.provenance.links import Link
from ray_support import recording_proxy
from support import encoded, sample

PICTURE = sample("coffee").resize((240, 160))
PLAIN, CAT = encoded(PICTURE), encoded(sample("chelsea").resize((180, 120)))
ACME = Authority()
SIGNED = ACME.sign(PLAIN)
EDITED = ACME.sign(encoded(ImageEnhance.Brightness(PICTURE).enhance(1.3)), parent=SIGNED, component=CAT)


def credentials(content, trust_list=None):
    return read_credentials(ImageFile("file", bytes(content)), trust_list)


def test_who_signed_what_from_which_ingredients():
    found = credentials(EDITED)
    assert (found.state, found.signer, found.tool, found.expired) == ("intact", "Acme Cameras", "Acme Studio 2", False)
    parent, component = sorted(found.ingredients, key=lambda one: one.relationship, reverse=True)
    assert (parent.relationship, parent.actions[0].action) == ("parentOf", "c2pa.created")
    assert (component.relationship, component.signer) == ("componentOf", None)
    assert load_photo(ImageFile("thumbnail", component.thumbnail)).has_detail
    assert credentials(PLAIN).state == "none"


def test_trust_is_apart_from_whether_the_content_is_as_signed():
    lists = None, ACME.root, ACME.certificate, Authority().root
    assert [credentials(SIGNED, one).trusted for one in lists] == [None, True, True, False]
    assert {credentials(SIGNED, one).state for one in lists} == {"intact"}
    with pytest.raises(InputError, match="PEM"):
        credentials(SIGNED, "some notes")


def test_changed_pixels_and_changed_statements_break_them():
    changed = bytearray(SIGNED)
    changed[-50] ^= 1
    assert credentials(changed, ACME.root).problems == ("the file was changed after it was signed",)
    forged = credentials(SIGNED.replace(b"Acme Studio", b"Fake Studio"), ACME.root)
    assert (forged.state, forged.problems, forged.trusted) == ("broken", ("the signature does not match",), False)
    assert credentials(EDITED.replace(b"digitalCapture", b"digitalCapturE")).state == "broken"


@given(st.lists(st.tuples(st.integers(24, 3000), st.integers(1, 255)), min_size=1, max_size=4), st.booleans())
def test_damage_never_crashes_and_never_puts_other_words_under_an_intact_signature(damage, at_the_end):
    content, start = bytearray(SIGNED), len(SIGNED) - len(PLAIN) - 3000 if at_the_end else 0
    for at, bits in damage:
        content[start + at] ^= bits
    found = credentials(content)
    assert found.state != "intact" or found.actions == credentials(SIGNED).actions


def test_a_generated_ingredient_is_told():
    generated = ACME.sign(CAT, source_type="trainedAlgorithmicMedia")
    assert read_claims(ImageFile("a", generated)).generated
    assert "an ingredient is" in read_claims(ImageFile("a", ACME.sign(PLAIN, component=generated))).generation[0]
    assert not read_claims(ImageFile("a", EDITED)).generated


def requests_in_reading(paths, program):
    with recording_proxy() as (proxy, requests):
        variables = os.environ | proxy | {"no_proxy": "", "NO_PROXY": ""}
        done = subprocess.run([sys.executable, "-c", program, *paths], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, requests


OURS = """import sys; from phototrace.images import find_images; from phototrace.images.claims.read import read_claims
for file in find_images(sys.argv[1:]): print(read_claims(file).model_dump_json())"""


def test_remote_credentials_are_named_and_never_fetched(tmp_path):
    with recording_proxy() as (host, visits):
        (path := tmp_path / "a.jpg").write_bytes(ACME.sign(PLAIN, remote=host["http_proxy"] + "/a.c2pa"))
        printed, requests = requests_in_reading([path], OURS)
        found = json.loads(printed)["credentials"]
        assert (found["state"], found["address"], requests, visits) == (
            "remote",
            host["http_proxy"] + "/a.c2pa",
            [],
            [],
        )
        unguarded = "import sys, c2pa, contextlib\nwith contextlib.suppress(Exception): c2pa.Reader(sys.argv[1])"
        assert requests_in_reading([path], unguarded)[1], "the proxy would have seen a request"


def test_public_files_are_described_as_they_are_with_no_request(shared):
    expected = {
        "A.jpg": ("none", False, []),
        "C.jpg": ("intact", False, []),
        "CACA.jpg": ("intact", False, ["CA.jpg"]),
        "CAI.jpg": ("intact", False, ["A.jpg", "I.jpg"]),
        "E-dat-CA.jpg": ("broken", False, ["A.jpg"]),
        "E-sig-CA.jpg": ("broken", False, ["A.jpg"]),
        "Firefly_tabby_cat.jpg": ("intact", True, []),
        "flux-1.jpg": ("intact", True, []),
        "crater-lake-cr.jpg": ("remote", False, []),
        "cloudscape-ACA-Cr.jpeg": ("intact", False, ["cloudscape.jpeg"]),
        "automatic1111_cropped.jpg": ("none", True, []),
        "automatic1111_cropped.png": ("none", True, []),
        "img2img_cropped.png": ("none", True, []),
    }
    printed, requests = requests_in_reading([shared / "data/claims" / name for name in expected], OURS)
    found = dict(zip(expected, map(json.loads, printed.splitlines()), strict=True))
    assert requests == []
    assert found["flux-1.jpg"]["credentials"]["expired"]
    for name, claims in found.items():
        titles = [one["title"] for one in claims["credentials"]["ingredients"]]
        assert (claims["credentials"]["state"], claims["generated"], titles) == expected[name]


def claimed(*contents):
    photos = [load_photo(ImageFile("other.jpg", content)) for content in contents]
    return [(one.source, one.target, one.relationship, one.basis.split()[-1]) for one in find_claimed(photos)]


def test_ingredients_are_matched_by_hash_or_thumbnail_and_never_by_name():
    stranger = encoded(sample("rocket").resize((180, 120)))
    assert claimed(EDITED, PLAIN, SIGNED, stranger, CAT) == [(2, 0, "parent", "hash"), (4, 0, "component", "thumbnail")]
    assert claimed(EDITED, stranger) == []
    assert claimed(*(ACME.sign(PLAIN, parent=PLAIN) for _ in "ab")) == []


def test_document_ids_name_a_parent_but_not_a_sibling():
    parent = encoded(PICTURE, xmp=xmp('a:DocumentID="did:1"'))
    child = xmp('a:DocumentID="did:1"', '<a:DerivedFrom a:documentID="did:1"/>')
    first, second = (encoded(PICTURE, xmp=child, quality=quality) for quality in (50, 60))
    assert claimed(first, parent, second) == [(1, 0, "parent", "ids"), (1, 2, "parent", "ids")]
    assert claimed(first, second) == []


@pytest.mark.parametrize(
    ("ends", "agreement"),
    [([(0, 2), (2, 1)], "agrees"), ([(1, 0)], "disagrees"), ([(2, 0), (2, 1)], "disagrees"), ([], "unconfirmed")],
)
def test_a_claim_is_set_against_the_links(ends, agreement):
    links = [Link(source=a, target=b, confidence=0.9, direction_confidence=0.9) for a, b in ends]
    assert ClaimedLink(source=0, target=1, relationship="parent", basis="").agreement(links) == agreement
