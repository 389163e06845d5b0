import json
import subprocess
import sys

import pytest
from PIL import Image
from PIL.ExifTags import Base

import phototrace
from claims_support import Authority
from phototrace.investigation import inspection
from support import encoded, sample

HOSTILE = "</td><img src=x onerror=alert(1)><script>alert(1)</script>\x1b[2J"
CAT = sample("chelsea")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, acme, forged, exif = tmp_path_factory.mktemp("suspects"), Authority(), CAT.copy(), Image.Exif()
    forged.paste(CAT.crop((130, 75, 220, 155)), (330, 200))
    exif[Base.Software] = HOSTILE
    signed = acme.sign(encoded(forged, exif=exif, quality=90), component=encoded(CAT), source_type="compositeSynthetic")
    (folder / "<b>forged.jpg").write_bytes(signed)
    (folder / "trust.pem").write_text(acme.root)
    return folder


def test_the_command_gives_a_line_a_file_and_a_page_with_no_markup_of_the_files(folder, tmp_path, cli, browser):
    report = tmp_path / "report.html"
    done = cli("inspect", folder, "--json", "--trust", folder / "trust.pem", "--report", report)
    line, other = map(json.loads, done.stdout.splitlines())
    credentials = line["claims"]["credentials"]
    assert (line["file"], line["claims"]["generated"], line["score"] > 0) == ("<b>forged.jpg", True, True)
    assert (credentials["state"], credentials["trusted"]) == ("intact", True)
    assert [(one["title"], one["relationship"]) for one in credentials["ingredients"]] == [("other.jpg", "componentOf")]
    assert [region["pair"] for region in line["regions"] if region["kind"] == "cloned"] == [1, 1]
    assert other["file"] == "trust.pem" and other["score"] is None

    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert all(words in page.inner_text("main") for words in ("<script>alert(1)", "Possible cloning", "other.jpg"))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    page.close()


def test_the_command_speaks_plainly(folder, cli):
    done = cli("inspect", folder / "<b>forged.jpg")
    assert "signer's name is unchecked" in done.stdout and "does not show that an image is authentic" in done.stdout
    assert "\x1b" not in done.stdout and done.stderr == ""


def test_a_flat_picture_is_not_said_to_have_been_examined():
    found = phototrace.inspect_image(Image.new("RGB", (90, 90), "blue"))
    assert (found.flagged, found.regions, found.left_out) == (False, (), (inspection.NO_DETAIL,))


def test_python_takes_paths_bytes_and_pillow_images(folder, tmp_path):
    cropped = encoded(CAT.crop((60, 30, 400, 280)), quality=70)
    link = phototrace.compare_images(cropped, CAT)
    assert link.ends == (1, 0) and "crop" in [edit.kind for edit in link.edits]
    assert phototrace.compare_images(CAT, sample("rocket")) is None

    graph = phototrace.build_graph([CAT, cropped, folder / "<b>forged.jpg"])
    assert len(graph.links) == 2 and graph._repr_png_().startswith(b"\x89PNG")
    for result, words in ((graph, "image (2)"), (phototrace.inspect_image(cropped), "What the file claims")):
        phototrace.write_report(result, tmp_path / "report.html")
        assert words in (tmp_path / "report.html").read_text()
    with pytest.raises(phototrace.PhototraceError, match="one image, not 2"):
        phototrace.inspect_image(folder)


def test_importing_the_package_loads_nothing_heavy_and_every_name_exists():
    program = "import sys, phototrace; print(sorted({'numpy', 'cv2', 'PIL', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
    assert all(getattr(phototrace, name) for name in phototrace.__all__)
