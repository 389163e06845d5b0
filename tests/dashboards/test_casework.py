"""An analyst's work, from a search to a report."""

import json

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from case_support import chain_of_edits
from check_support import FakeCaptioner, tiny_rules
from dashboard_support import AWKWARD, Tab, running_dashboard
from phototrace.commonsense.results import CheckOptions
from phototrace.images import ImageFile
from phototrace.retrieval.results import CROWD
from phototrace_app import cases
from phototrace_app.checking import checks
from phototrace_app.database import transaction
from phototrace_db.collections import CREATION_LOCK
from search_support import composite, near_copies, save_all
from support import encoded, sample


def fill(tab, label, text):
    tab.settle()
    tab.page.get_by_role("textbox", name=label).fill(text)


@pytest.mark.slow
def test_a_case_grows_and_its_record_is_there_after_a_restart(tab, browser, tmp_path):
    a, b, c = (ImageFile(f"{name}.png", encoded(one, "PNG")) for name, one in zip("abc", chain_of_edits(), strict=True))
    cases.analyse([a, b])
    tab.open("Search")
    tab.open("Investigate")
    fill(tab, "Note", AWKWARD)
    tab.press("Confirm")
    tab.sees(f"“{AWKWARD}”")
    tab.upload([(c.name, c.content)])
    tab.press("Add 1 file to case 1")
    expect(tab.page.locator(".view image")).to_have_count(3)
    tab.press("Rename")
    fill(tab, "New name", "Málaga flood")
    tab.press("Save the name")
    tab.sees("is now named Málaga flood")

    tab.switch("Sightings")
    fill(tab, "First seen", "2024-03-05")
    fill(tab, "Address", "https://example.org/a")
    tab.press("Save the sighting")
    tab.sees("Kept 1 sighting")
    table = {"name": "seen.csv", "mimeType": "", "buffer": b"File,First seen\r\nc.png,2024-03-01\r\n"}
    tab.page.locator("input[type=file]").last.set_input_files(table)
    tab.sees("c.png was seen before a.png")
    tab.press("Make this order binding")
    tab.sees("2. Fixed c.png as earlier than a.png")
    tab.switch("Link by hand")
    tab.choose("The earlier image", "c.png")
    tab.choose("The later image", "b.png")
    tab.press("Keep this decision")
    tab.sees("No longer holds: it clashes with decision 3")

    with running_dashboard(tmp_path / "log") as (_, address), browser.new_context() as context:
        again = Tab(context.new_page(), address)
        fill(again, "Find by name", "malaga")
        again.page.keyboard.press("Enter")
        again.sees("https://example.org/a")
        again.sees("clashes with decision 3")
        assert [one["overruled_by"] for one in json.loads(again.download("JSON"))["decisions"]] == [2, None, None]
        again.tick(2)
        again.press("Remove the ticked images")
        again.sees("Removed 1 image")
    assert [len(cases.load_case(1).graph.nodes), len(cases.load_case(1).decisions)] == [2, 1]


def test_a_collection_is_filled_searched_and_sorted(tab, tmp_path):
    sources = {"host": sample("coffee"), "donor": sample("astronaut")}
    folder = save_all(tmp_path / "archive", near_copies(composite(), CROWD + 1) | sources)
    tab.open("Search")
    tab.switch("Fill a collection")
    fill(tab, "Or a folder", str(folder))
    with transaction() as session:  # The work waits for this lock, so the page is surely left before it ends.
        session.execute(select(func.pg_advisory_xact_lock(CREATION_LOCK)))
        tab.press("Add to the collection")
        tab.sees("This goes on if you leave the page")
        tab.open("Families")
    tab.open("Search")
    tab.sees(f"default: {CROWD + 3} added")

    tab.switch("Find relatives")
    tab.upload([("suspect.jpg", encoded(composite().resize((540, 360))))])
    tab.press("Find its relatives")
    tab.sees(f"{CROWD + 1} near-copies")
    tab.page.get_by_text("With the common-sense check").click()
    tab.press("Run the whole investigation")
    tab.sees("Open its case")
    assert "donor.jpg" in tab.download("Download report").decode()
    tab.page.get_by_text("Shares a piece").click()
    tab.press("Make a case of the ticked ones")
    expect(tab.page.locator(".view image")).to_have_count(2)
    assert [node.file for node in cases.load_case(2).graph.nodes] == ["donor.jpg", "suspect.jpg"]

    tab.open("Families")
    tab.press("Sort 3 new images")
    tab.sees(f"Family 1: {CROWD + 2} files")
    tab.press("Graph")
    tab.sees("Stored case")
    assert [node.file for node in cases.load_case(3).graph.nodes] == ["copy0.jpg", "host.jpg"]


def test_the_check_page_opens_on_the_newer_check_and_deletes_one(tab):
    tiny_rules()
    file, options = ImageFile("a.png", encoded(sample("coffee").reduce(2), "PNG")), CheckOptions(mode="paper")
    for caption in ("a shark swimming in the desert", "a cup on a table"):
        list(checks.check_images(file, options, FakeCaptioner(otherwise=[caption], id=caption)))
    assert [one.flagged for one in checks.list_checks()] == [False, True]
    tab.open("Search")
    tab.open("Check")
    tab.sees("nothing unusual found")
    tab.choose("Stored check", "#1")
    tab.sees("This image has been checked since. Check 2 found: nothing unusual found")
    tab.press("Delete")
    tab.press("Delete the check")
    tab.sees("Deleted check 1")
    assert [one.id for one in checks.list_checks()] == [2]
