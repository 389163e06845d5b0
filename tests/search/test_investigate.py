import json

import pytest
from PIL import ImageEnhance

from check_support import FakeCaptioner, tiny_rules
from phototrace.captioning.captioner import Region
from phototrace.errors import InputError, UnavailableError
from phototrace.images import Box, ImageFile
from phototrace.reports import investigation_words
from phototrace.reports.investigation_json import investigation_json
from phototrace.reports.investigation_page import investigation_page
from phototrace_app.archive.indexing import index
from phototrace_app.cases import load_case
from phototrace_app.checking.rules import add_rule
from phototrace_app.investigate import investigate
from search_support import PASTED_AT, composite, save_all
from support import sample

ODD = "a helmet in the coffee"
SUSPECT = "<b>suspect.jpg"


class SeesTheHelmet(FakeCaptioner):
    def regions(self, photo):
        helmet = Region(box=Box.from_corners(*PASTED_AT), caption=ODD, confidence=0.8)
        return super().regions(photo) + [helmet] * (photo.file in (SUSPECT, "forged.jpg"))


class Unavailable(FakeCaptioner):
    def caption(self, photos):
        raise UnavailableError("the captioner cannot be downloaded")


@pytest.fixture
def suspect(tmp_path, db):
    images = {"cup": sample("coffee"), "forged": composite(), "donor": sample("astronaut"), "cat": sample("chelsea")}
    index(save_all(tmp_path / "archive", images))
    tiny_rules()
    ImageEnhance.Color(composite()).enhance(0).save(tmp_path / SUSPECT, quality=60)
    return tmp_path / SUSPECT


def test_the_report_says_which_edit_from_which_donor_brought_in_the_content(suspect, tmp_path, browser):
    add_rule(ODD, "abnormal")
    case = investigate(ImageFile(SUSPECT, suspect.read_bytes()), captioner=SeesTheHelmet())
    [traced] = [one for one in case.attributions if one.finding.caption == ODD]
    assert (traced.before, traced.donor, traced.file) == ("cup.jpg", "donor.jpg", "forged.jpg")
    assert traced.located and traced.inherited_by_suspect
    assert {node.file for node in load_case(case.case_id).graph.nodes} == {
        SUSPECT,
        "cup.jpg",
        "donor.jpg",
        "forged.jpg",
    }
    assert json.loads(json.dumps(investigation_json(case)))["versions"]["captioner"] == "fake"

    (report := tmp_path / "report.html").write_text(investigation_page(case))
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    conclusion, everything = page.inner_text("main > :nth-child(2)"), page.inner_text("main")
    assert (
        investigation_words.conclusion(case)[0].startswith(SUSPECT)
        and "made from a composite" in investigation_words.conclusion(case)[0]
    )
    assert "Earliest version found: cup.jpg" in conclusion and "Source of a pasted piece: donor.jpg" in conclusion
    assert f"{SUSPECT} was edited from cup.jpg" in conclusion
    assert f"which pasted in a piece of donor.jpg, brought in unusual content: “{ODD}”" in conclusion
    assert all(fact in everything for fact in (*(node.sha256 for node in case.graph.nodes), *case.versions.values()))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    page.close()


def test_without_a_captioner_or_a_file_it_still_reports_and_says_so(suspect, tmp_path):
    (tmp_path / "archive" / "donor.jpg").unlink()
    case = investigate(suspect, captioner=Unavailable())
    assert len(case.graph.nodes) == 3
    for words in ("could not run: the captioner cannot be downloaded", "1 file that could no longer be read"):
        assert words in " ".join(investigation_words.conclusion(case)) and words in investigation_page(case)


def test_the_command_does_not_call_a_lone_image_authentic(suspect, tmp_path, cli):
    printed = cli("investigate", "archive/cat.jpg", "--no-check", cwd=tmp_path).stdout
    assert "among 4 images. Its origin is unknown." in printed
    assert "does not show that an image is authentic" in (tmp_path / "cat.jpg.investigation.html").read_text()
    with pytest.raises(InputError, match="empty file"):
        investigate(ImageFile("empty.jpg", b""))
