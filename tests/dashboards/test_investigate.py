import base64
import io
import shutil

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from playwright.sync_api import expect

from case_support import chain_of_edits
from dashboard_support import AWKWARD
from phototrace.example import write_example
from phototrace_app import cases
from support import encoded, sample


def drawn_links(tab):
    return tab.page.locator(".view .link")


def link(tab, name):
    return tab.page.locator(f".view .link[aria-label$='. {name}']")


def click(tab, name):
    """An upright line has no width, so Playwright would not take it for visible."""
    tab.settle()
    tab.page.locator(".view").scroll_into_view_if_needed()
    x, y = link(tab, name).evaluate(
        "line => { const box = line.getBoundingClientRect(); return [box.x + box.width / 2, box.y + box.height / 2] }"
    )
    tab.page.mouse.click(x, y)
    expect(link(tab, name)).to_have_attribute("aria-pressed", "true")
    tab.settle()


def stored_links(case_id):
    graph = cases.load_case(case_id).graph
    return {(graph.nodes[one.source].file, graph.nodes[one.target].file): one for one in graph.links}


def test_upload_open_reject_undo_reverse_confirm_and_report(tab, tmp_path):
    write_example(tmp_path)
    names = ("coffee.jpg", "cat.jpg", "forum.jpg", "news.jpg", "repost.jpg")
    tab.open("Investigate")
    tab.upload([*((name, (tmp_path / name).read_bytes()) for name in names), ("empty.jpg", b"")])
    tab.press("Build graph of 6 files")
    tab.sees("The earliest is coffee.jpg")
    tab.sees("Skipped empty.jpg: empty file")
    expect(tab.page.locator(".view image")).to_have_count(5)
    expect(tab.page.locator(".view").get_by_text("earliest")).to_have_count(1)

    click(tab, "forum.jpg → news.jpg")
    tab.sees("Added text:")
    shown = tab.page.get_by_alt_text("After", exact=True).get_attribute("src")
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(shown.removeprefix("data:image/png;base64,")))))
    assert np.array_equal(pixels, np.asarray(Image.open(tmp_path / "news.jpg")))
    assert tab.download("Target file") == (tmp_path / "news.jpg").read_bytes()

    tab.press("Reject")
    tab.sees("Gone: ")
    expect(link(tab, "forum.jpg → news.jpg")).to_have_count(0)
    assert ("forum.jpg", "news.jpg") not in stored_links(1)
    expect(drawn_links(tab)).to_have_count(len(stored_links(1)))

    tab.press("Undo the last")
    expect(link(tab, "forum.jpg → news.jpg")).to_have_count(1)
    click(tab, "news.jpg → repost.jpg")
    tab.press("Reverse")
    expect(link(tab, "repost.jpg → news.jpg")).to_have_count(1)
    assert stored_links(1)["repost.jpg", "news.jpg"].confirmed

    click(tab, "cat.jpg → forum.jpg")
    tab.press("Confirm")
    tab.sees("Confirmed cat.jpg → forum.jpg")
    assert len(cases.load_case(1).decisions) == 2
    report = tab.download("Download report").decode()
    assert "confirmed by an analyst" in report and "Reversed, to repost.jpg → news.jpg" in report


def test_a_stored_case_outlives_its_folder_and_its_names_stay_text(tab, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name, image in zip((AWKWARD, "b.png"), chain_of_edits(), strict=False):
        (folder / name).write_bytes(encoded(image, "PNG"))
    cases.analyse(folder, name=AWKWARD)
    shutil.rmtree(folder)
    tab.open("Investigate")
    tab.sees(f"{AWKWARD}.")
    expect(tab.page.locator(".view title").first).to_have_text(AWKWARD)
    expect(tab.page.get_by_alt_text("Difference")).to_be_visible()
    assert tab.csv()[0]["File"] == f"'{AWKWARD}"

    tab.press("Delete")
    tab.press("Delete the case")
    tab.sees("No cases yet")
    assert cases.list_cases() == []


def test_a_folder_of_ordinary_files_is_read_as_the_command_reads_it(tab, tmp_path):
    photo = sample("chelsea")
    (exif := Image.Exif())[Base.Orientation] = 6
    files = {
        "a/IMG.JPG": encoded(photo),
        "b/IMG.JPG": encoded(photo.rotate(90, expand=True), exif=exif),
        "no suffix": encoded(photo.convert("CMYK")),
        "strip.png": encoded(photo.resize((1000, 1)), "PNG"),
        "cut.jpg": encoded(photo)[:5000],
        "a/._IMG.JPG": b"\0\5\26\7",
        "@eaDir/thumbnail.jpg": encoded(photo),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    tab.open("Investigate")
    tab.page.get_by_text("A whole folder").click()
    tab.page.locator("input[webkitdirectory]").set_input_files(tmp_path)
    tab.press("Build graph of 5 files")
    tab.sees("3 images are versions of one photo")
    tab.sees("Skipped cut.jpg: truncated")
    expect(tab.page.locator(".view image")).to_have_count(4)
    assert [(row["File"], row["Size"], row["How it was read"].endswith("too little detail")) for row in tab.csv()] == [
        ("a/IMG.JPG", "451 x 300", False),
        ("b/IMG.JPG", "451 x 300", False),
        ("no suffix", "451 x 300", False),
        ("strip.png", "1000 x 1", True),
    ]
    tab.page.get_by_text("A whole folder").click()


def test_too_few_images_are_refused_by_name(tab):
    tab.open("Investigate")
    tab.upload([("*a* <b>.jpg", b"<html>")])
    tab.press("Build graph of 1 file")
    tab.sees("at least two usable images, and there are 0; *a* <b>.jpg: a web page, not an image")
