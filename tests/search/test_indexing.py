import dataclasses
import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import text

from phototrace.errors import NotFoundError, UnavailableError
from phototrace.images import ImageFile
from phototrace.retrieval.codes import POSTED
from phototrace.retrieval.projection import load_model
from phototrace.retrieval.sketch import POINT
from phototrace_app.archive import indexing
from phototrace_app.archive.holdings import held_files
from phototrace_app.archive.indexing import drop_collection, index, list_collections, remove
from phototrace_app.archive.search import search
from phototrace_app.archive.search_model import use_search_model
from search_support import matches_of, small_photos
from support import sample

pytestmark = pytest.mark.usefixtures("db")


def changes(report):
    return report.model_dump(exclude={"collection", "images", "skipped"}, exclude_defaults=True)


def assert_whole(db):
    """Every image has a file and all its postings, and nothing else is stored."""
    with db.transaction() as session:
        points = session.execute(text("SELECT id, length(points) FROM collection_images")).all()
        posted = session.execute(text("SELECT image_id, count(*) FROM collection_postings GROUP BY 1")).all()
        held = session.scalars(text("SELECT DISTINCT image_id FROM collection_files")).all()
        counted = session.scalar(text("SELECT coalesce(sum(images), 0) FROM collections"))
    expected = {image: min(POSTED, size // POINT.itemsize) for image, size in points if size}
    assert dict(posted) == pytest.approx(expected, abs=1)
    assert len(held) == len(points) == counted


def write_many(folder, count):
    folder.mkdir()
    for number in range(count):
        speckles = np.random.default_rng(number).integers(0, 256, (12, 12, 3), np.uint8)
        Image.fromarray(speckles).resize((48, 48), Image.Resampling.BICUBIC).save(folder / f"{number}.png")
    return folder


@pytest.fixture
def photos(tmp_path):
    return small_photos(tmp_path / "photos")


def test_only_new_content_is_described(photos, monkeypatch, db):
    assert changes(index(photos)) == {"added": 3}
    monkeypatch.setattr(indexing, "describe", None)
    shutil.copy(photos / "coffee.jpg", photos / "twin.jpg")
    os.utime(photos / "chelsea.jpg")
    report = index(photos)
    assert (changes(report), report.images) == ({"added": 1, "unchanged": 3}, 3)
    assert set(matches_of(photos / "coffee.jpg")) == {"coffee", "twin"}
    assert_whole(db)


def test_moved_deleted_and_overwritten_files_are_noticed(photos, tmp_path, db):
    queries = small_photos(tmp_path / "queries", ("astronaut", "coffee", "chelsea", "camera"))
    index(photos)
    (photos / "astronaut.jpg").unlink()
    assert matches_of(queries / "astronaut.jpg")["astronaut"].missing
    (photos / "coffee.jpg").rename(photos / "cup.jpg")
    before = (photos / "chelsea.jpg").stat()
    shutil.copy(queries / "camera.jpg", photos / "chelsea.jpg")
    os.utime(photos / "chelsea.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changes(index(photos)) == {"added": 1, "moved": 1, "missing": 1}
    assert changes(index(photos, prune=True)) == {"unchanged": 2, "removed": 1}
    found = {query.stem: list(matches_of(query)) for query in queries.iterdir()}
    assert found == {"astronaut": [], "coffee": ["cup"], "chelsea": [], "camera": ["chelsea"]}
    assert changes(index(photos.rename(tmp_path / "renamed"))) == {"moved": 2}
    assert_whole(db)


def test_files_out_of_reach_are_missing_but_still_found(photos, tmp_path):
    disk, mounted = small_photos(tmp_path / "disk", ["camera"]), small_photos(photos / "mounted", ["rocket"])
    index([photos, disk])
    away = disk.rename(tmp_path / "unplugged")
    (mounted / "rocket.jpg").unlink()
    (photos / "coffee.jpg").unlink()
    (photos / "coffee.jpg").symlink_to("nowhere")
    report = index([photos, disk])
    assert (changes(report), report.images) == ({"unchanged": 2, "missing": 3}, 5)
    assert changes(index(mounted)) == {"missing": 1}
    assert matches_of(away / "camera.jpg")["camera"].missing
    away.rename(disk)
    assert changes(index(disk)) == {"unchanged": 1}
    (photos / "chelsea.jpg").write_text("no longer an image")
    assert changes(index(photos)) == {"unchanged": 1, "missing": 2, "removed": 1}


def test_removing_touches_only_that_path_and_that_collection(photos, tmp_path, db):
    neighbour = small_photos(tmp_path / "photos2", ["camera"])
    index([photos, neighbour])
    index(photos, "other")
    assert changes(remove([photos / "coffee.jpg"])) == {"removed": 1}
    assert matches_of(photos / "coffee.jpg") == {}
    assert remove([photos]).images == 1
    assert list(matches_of(photos / "coffee.jpg", "other")) == ["coffee"]
    with pytest.raises(NotFoundError):
        remove([photos])
    drop_collection("other")
    assert [(one.name, one.images) for one in list_collections()] == [("default", 1)]
    assert len(list(photos.iterdir())) == 3
    assert_whole(db)


def test_uploads_are_kept_and_two_may_share_a_name(photos):
    contents = [(photos / f"{name}.jpg").read_bytes() for name in ("coffee", "astronaut")]
    for content in contents:
        index([ImageFile("<b>/a.jpg", content)])
    [result] = search(photos / "coffee.jpg")
    assert held_files(result.matches) == ([ImageFile("<b>/a.jpg", contents[0])], [])
    assert changes(remove(["<b>/a.jpg"])) == {"removed": 2}


def test_ordinary_files_find_their_twin_and_unusable_ones_are_skipped_by_name(tmp_path):
    photo, exif = sample("astronaut").reduce(3), Image.Exif()
    exif[0x0112] = 6
    photo.save(tmp_path / "plain.png")
    photo.rotate(90).save(tmp_path / "turned.JPG", exif=exif)
    photo.convert("CMYK").save(tmp_path / "print", "JPEG")
    Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 4).save(tmp_path / "deep.tif")
    photo.save(os.fsencode(tmp_path) + b"/caf\xe9 '=1'.webp")
    photo.resize((33_000, 200)).save(tmp_path / "wide.jpg")
    Image.new("RGB", (99, 99), "red").save(tmp_path / "flat.png")
    photo.save(whole := io.BytesIO(), "JPEG")
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[:3000])
    for name in ("empty.jpg", "Thumbs.db", "._plain.png"):
        (tmp_path / name).touch()
    reasons = {one.file: one.reason.split()[0] for one in index(tmp_path).skipped}
    assert reasons == {"cut.jpg": "truncated", "empty.jpg": "empty", "flat.png": "too"}
    found = matches_of(tmp_path / "plain.png")
    assert len(found) == 6 and {"turned", "print", "deep", "wide"} < set(found)
    assert not any(match.missing for match in found.values())
    assert next(iter(matches_of(tmp_path / "wide.jpg"))) == "wide"


def test_a_changed_model_is_refused_until_the_collection_is_rebuilt(photos, tmp_path, db):
    index(photos)
    sample("coffee").reduce(2).save(query := tmp_path / "query.png")
    (photos / "coffee.jpg").unlink()
    other = dataclasses.replace(load_model(), axes=-load_model().axes)
    use_search_model(other)
    with pytest.raises(UnavailableError, match="model has changed"):
        search(query)
    assert not list_collections()[0].current
    assert changes(index([])) == {"rebuilt": 3}
    assert list(matches_of(query)) == ["coffee"]
    assert list_collections()[0].model == other.id != load_model().id
    assert_whole(db)


def test_a_killed_run_leaves_whole_batches_and_the_next_resumes(tmp_path, db):
    folder = write_many(tmp_path / "many", 100)
    stalling = (
        "import sys, time; from phototrace_app.archive.indexing import index;"
        "from phototrace_db.collections import CollectionWriter;"
        "put = CollectionWriter.put_files;"
        "CollectionWriter.put_files = lambda self, files: print(flush=True) or time.sleep(600) "
        "if self.collection.images == 100 else put(self, files); index(sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", stalling, folder], stdout=subprocess.PIPE) as killed:
        assert killed.stdout.readline()
        killed.kill()
    assert_whole(db)
    assert changes(index(folder)) == {"unchanged": indexing.IMAGES_A_BATCH, "added": 100 - indexing.IMAGES_A_BATCH}
    assert_whole(db)


def test_two_runs_at_once_store_each_image_once(photos, db):
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(index, [photos] * 3))
    assert [(report.images, report.added + report.unchanged) for report in reports] == [(3, 3)] * 3
    assert sum(report.added for report in reports) == 3
    assert_whole(db)


def test_the_command_spreads_over_ray(tmp_path, cli, db):
    folder = write_many(tmp_path / "many", 20)
    assert json.loads(cli("index", folder, "--workers", 1, "--json").stdout)["added"] == 20
    assert list(matches_of(folder / "7.png")) == ["7"]
    assert_whole(db)
