import os

import numpy as np
import pytest

from phototrace.errors import InputError
from phototrace.images import ImageFile, find_images, load_photos
from support import encoded, sample


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def names(sources):
    return [file.name for file in find_images(sources)]


def test_system_files_are_passed_over_quietly(tmp_path):
    touch(tmp_path, "a.JPG", "._a.JPG", "Thumbs.db", "sub/.DS_Store", "__MACOSX/a.jpg", "sub/no_suffix")
    assert names(tmp_path) == ["a.JPG", "sub/no_suffix"]


def test_one_name_in_two_folders_stays_apart(tmp_path):
    touch(tmp_path, "a/IMG.jpg", "b/IMG.jpg")
    assert names([tmp_path / "a/IMG.jpg", tmp_path / "b"]) == ["a/IMG.jpg", "b/IMG.jpg"]


def test_a_file_given_twice_counts_once(tmp_path):
    touch(tmp_path, "a.jpg")
    assert names([tmp_path, tmp_path / "a.jpg"]) == ["a.jpg"]


def test_uploads_with_one_name_stay_apart():
    assert names([ImageFile("a.jpg", b"1"), ImageFile("a.jpg", b"2")]) == ["a.jpg", "a (2).jpg"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        find_images(tmp_path / "nowhere")


@pytest.mark.parametrize("folder", ["#recycle", ".thumbnails", ".@__thumb", "$RECYCLE.BIN", ".Trash-1000", "@Recycle"])
def test_bins_and_thumbnail_caches_are_read_only_when_named(tmp_path, folder):
    touch(tmp_path, "a.jpg", f"sub/{folder}/b.jpg", "recycle/c.jpg", ".hidden/d.jpg")
    assert names(tmp_path) == ["a.jpg", ".hidden/d.jpg", "recycle/c.jpg"]
    assert names(tmp_path / "sub" / folder) == ["b.jpg"]


def test_linked_folders_are_read_once_and_what_cannot_be_read_is_named(tmp_path, monkeypatch):
    touch(tmp_path, "top/real/a.jpg", "top/locked/b.jpg", "top/z/c.jpg", "elsewhere/d.jpg")
    top, scandir = tmp_path / "top", os.scandir
    for name, target in {"again": "real", "out": "../elsewhere", "loop": ".", "up": "..", "dead": "nowhere"}.items():
        (top / name).symlink_to(target)
    os.mkfifo(top / "pipe")

    def guarded(path):  # Root can read any folder.
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        reasons = {one.file: one.reason for one in load_photos(find_images(top))[1]}
    assert list(reasons) == ["dead", "pipe", "locked", "real/a.jpg", "z/c.jpg", "out/d.jpg", "up"]
    assert "a folder that cannot be read (Permission denied)" in reasons["locked"]
    assert "not an ordinary file" in reasons["pipe"]


def test_bytes_and_pillow_images_are_sources():
    picture = sample("coffee").reduce(4)
    photos, _ = load_photos(find_images([picture, encoded(picture, "PNG")]))
    assert [photo.file for photo in photos] == ["image", "image (2)"]
    assert all(np.array_equal(photo.pixels, picture) for photo in photos)
