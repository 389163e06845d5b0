import pytest

from phototrace.errors import InputError
from phototrace.outputs import write_output
from support import encoded, sample, write_samples


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", encoded(sample("coins"), "PNG")),
        ("no suffix", encoded(sample("coins"))),
        ("damaged.JPG", b"\xff\xd8"),
        ("unread.jp2", encoded(sample("coins"), "JPEG2000")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_result_is_written_over_an_image(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="is an image"):
        write_output(tmp_path / name, "a report")
    assert (tmp_path / name).read_bytes() == content


def test_a_result_replaces_an_earlier_one(tmp_path):
    for content in ("first", "second"):
        write_output(tmp_path / "report.html", content)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.html", "second")]


def test_a_forgotten_report_name_is_refused_before_the_work(cli, tmp_path):
    photos = sorted(write_samples(tmp_path, ["coins", "coffee"]).iterdir())
    before = photos[0].read_bytes()
    done = cli("check", "--report", *photos, check=False)
    assert (done.returncode, done.stdout, photos[0].read_bytes()) == (1, "", before)
    assert "coffee.jpg is an image" in done.stderr
