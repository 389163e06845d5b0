import json
from pathlib import Path

import pytest
from PIL import ImageDraw, ImageOps

from phototrace.retrieval.results import CROWD
from phototrace_app.archive import families
from phototrace_app.archive.indexing import index, remove
from phototrace_app.investigate import investigate
from search_support import collage, composite, matches_of, near_copies, save_all, screenshot
from support import sample

pytestmark = pytest.mark.usefixtures("db")


def test_a_viral_picture_is_one_result_and_hides_neither_its_sources_nor_a_changed_copy(tmp_path):
    count, changed = CROWD + 10, composite()
    ImageDraw.Draw(changed).ellipse((100, 250, 135, 285), "white")
    others = {"host": sample("coffee"), "donor": sample("astronaut"), "changed": changed}
    archive = save_all(tmp_path / "archive", near_copies(composite(), count) | others)
    composite().resize((540, 360)).save(suspect := tmp_path / "suspect.jpg")
    index(archive)

    def counts(query):
        return {name: match.count for name, match in matches_of(query, top=5).items()}

    assert counts(suspect) == {"copy0": count, "host": 1, "donor": 1, "changed": 1}
    assert counts(archive / "copy7.jpg") == {"copy7": 1, "copy0": count - 1, "host": 1, "donor": 1, "changed": 1}
    found = investigate(suspect, check=False)
    assert [found.graph.nodes[link.source].file for link in found.pastes] == ["donor.jpg"]
    remove([archive / "copy0.jpg", archive / "copy1.jpg"])
    assert counts(suspect) == {"copy2": count - 2, "host": 1, "donor": 1, "changed": 1}


def test_many_files_with_the_same_bytes_are_one_result(tmp_path):
    index(save_all(tmp_path, dict.fromkeys(map(str, range(CROWD)), sample("coffee").reduce(3))))
    assert [(match.relation, match.count) for match in matches_of(tmp_path / "3.jpg").values()] == [("copy", CROWD)]


@pytest.fixture
def archive(tmp_path):
    """Three photos chained by two collages, and two of them posted on one template."""
    images = {name: sample(name) for name in ("astronaut", "coffee", "chelsea")}
    images |= {
        "coffee-mirror": ImageOps.mirror(images["coffee"]),
        "coffee-crop": images["coffee"].crop((100, 0, 500, 330)),
    }
    images |= {f"{name}-post": screenshot(images[name]) for name in ("coffee", "chelsea")}
    images |= {"collage1": collage("astronaut", "coffee"), "collage2": collage("astronaut", "chelsea")}
    index(folder := save_all(tmp_path / "archive", images))
    return folder


FAMILIES = [{"coffee", "coffee-crop", "coffee-mirror", "coffee-post"}, {"chelsea", "chelsea-post"}]


def stems(found):
    return [{Path(file).stem for file in files} for files in found]


def test_collages_and_templates_join_no_families_and_sorting_resumes(archive, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(families, "IMAGES_A_STEP", 4)
    with pytest.raises(KeyboardInterrupt):
        families.sort_families(progress=stop)
    assert families.count_unsorted("default") == 5
    families.sort_families()
    assert stems(one.files for one in families.list_families()) == FAMILIES
    smaller = families.list_families()[1]
    assert families.family_case(smaller).id == families.family_case(smaller).id
    relations = {name: match.relation for name, match in matches_of(archive / "coffee.jpg").items()}
    assert {name for name in relations if relations[name] in ("copy", "version")} == FAMILIES[0]
    assert relations["collage1"] == "part"

    remove([archive / "coffee.jpg"])
    index(save_all(tmp_path / "new", {"astronaut-small": sample("astronaut").reduce(2)}))
    families.sort_families()
    found = stems(one.files for one in families.list_families())
    assert found == [FAMILIES[0] - {"coffee"}, {"astronaut", "astronaut-small"}, FAMILIES[1]]


def test_the_command_spreads_over_ray(archive, cli):
    printed = cli("families", "--workers", 1, "--json").stdout.splitlines()
    assert stems(json.loads(line)["files"] for line in printed) == FAMILIES
