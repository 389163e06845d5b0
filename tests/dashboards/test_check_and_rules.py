import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from check_support import FakeCaptioner, tiny_rules
from dashboard_support import AWKWARD
from phototrace.captioning.captioner import open_captioner
from phototrace.images import ImageFile
from phototrace_app.checking import checks, rules
from phototrace_app.checking.captioning import describe_all
from support import encoded, sample


def test_a_finding_is_shown_on_its_image_and_becomes_a_rule(tab):
    tiny_rules()
    image = sample("coffee")
    file = ImageFile(AWKWARD, encoded(image, "PNG"))
    captions = {AWKWARD: ["a <cup> on a table", "a shark swimming in the desert"]}
    describe_all([file], FakeCaptioner(captions, id=open_captioner().id))
    tab.open("Check")
    tab.upload([(file.name, file.content), ("page.jpg", b"<html>")])
    tab.press("Check 2 files")
    tab.sees("1 of 1 flagged as unusual")
    tab.sees("Skipped page.jpg: a web page")
    tab.sees("breaks the abnormal rule")
    [check] = map(checks.load_check, (one.id for one in checks.list_checks()))
    statement = check.findings[0].statement

    address = tab.page.get_by_alt_text("with its captions").get_attribute("src")
    svg = ElementTree.fromstring(base64.b64decode(address.partition(",")[2]))
    assert {"a <cup> on a table", f"1. {statement}"} <= {text.text for text in svg.iterfind("{*}text")}
    picture = Image.open(io.BytesIO(base64.b64decode(svg.find("{*}image").get("href").partition(",")[2])))
    assert np.array_equal(np.asarray(picture), np.asarray(image))
    tab.sees(check.file)

    tab.press("This is normal")
    tab.sees(f"“{statement}” is now a normal rule")
    tab.sees("as check 2: nothing unusual found")
    assert "added by hand" in rules.search_rules(statement, "normal")[0].sources


def test_rules_are_added_found_in_conflict_and_removed(tab):
    tiny_rules()
    tab.open("Rules")
    new = tab.page.get_by_label("New rule")
    new.fill("**red**")
    tab.press("Add rule")
    tab.sees("Error: a normal rule has at most")
    new.fill("a wombat on the tram")
    tab.press("Add rule")
    tab.sees("Added the normal rule “wombat on tram”")
    tab.page.get_by_test_id("stForm").get_by_text("Abnormal (AR)").click()
    new.fill("a man wearing a shirt")
    tab.press("Add rule")
    tab.sees("Added the abnormal rule “man wear shirt”")

    tab.switch("Conflicts")
    tab.sees("a normal rule says what an abnormal rule forbids. Tick")
    assert tab.csv()[0]["Normal rule"] == "man wear shirt"
    tab.tick(0)
    tab.press("Remove 1 abnormal rule")
    tab.sees("Removed the abnormal rule “man wear shirt”")

    tab.switch("Search")
    search = tab.page.get_by_role("textbox", name="Search")
    search.fill("wombats")
    search.press("Enter")
    expect(tab.page.get_by_text(re.compile(r"^1 rule\."))).to_be_visible()
    tab.tick(0)
    tab.press("Remove 1 rule")
    tab.sees("No rule has all of these words")
    assert [match[1:] for match in rules.look_up(["a wombat on a tram"])] == [(0, 0)]
