import pytest

from phototrace.errors import InputError
from phototrace.images import ImageFile, find_images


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
    assert names([ImageFile("a.jpg", b"1"), ImageFile("a.jpg", b"2")]) == ["a.jpg", "a.jpg (2)"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        find_images(tmp_path / "nowhere")
