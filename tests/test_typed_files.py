"""Text files as people and spreadsheets save them."""

import pytest

from phototrace.commonsense.caption_files import read_captions
from phototrace.commonsense.rule_files import read_entries
from phototrace.errors import InputError
from phototrace.images import ImageFile
from phototrace.provenance.sightings import read_sightings


def sightings(text):
    return read_sightings(ImageFile("seen.csv", text.encode()))


@pytest.mark.parametrize(
    "times", [("01/03/2024 14:30", "25/11/2024"), ("3/1/2024 2:30 PM", "11/25/2024"), ("1.3.2024 14:30", "25.11.2024")]
)
def test_one_date_shows_how_to_read_its_column(times):
    read = sightings("file;first seen\na.jpg;{}\nb.jpg;{}\n".format(*times))
    assert [one.first_seen for one in read] == ["2024-03-01 14:30", "2024-11-25"]


@pytest.mark.parametrize("others", [("2024-11-25", "02/03/2024"), ("25/11/2024", "11/25/2024")])
def test_a_column_that_shows_no_order_or_both_is_refused(others):
    with pytest.raises(InputError, match="line 2: '01/03/2024' could be more than one day"):
        sightings("file,first seen\na.jpg,01/03/2024\nb.jpg,{}\nc.jpg,{}\n".format(*others))


def test_a_table_pasted_from_a_chat_keeps_its_words_and_gains_no_row():
    note = "می\u200cشود"
    assert [(one.file, one.note) for one in sightings(f"```csv\nfile,note\na.jpg,{note}\n```\n")] == [("a.jpg", note)]


def test_sightings_with_no_rows_are_refused():
    with pytest.raises(InputError, match="needs rows"):
        sightings("file,note\n")


def test_a_count_may_have_an_exponent(tmp_path):
    (tmp_path / "rules.csv").write_text("caption,count\na dog on the grass,1.200E+03\na cat on a sofa,3E+00\n")
    assert [entry.count for entry in read_entries(tmp_path / "rules.csv")] == [1200, 3]


def test_any_space_in_a_caption_is_a_space(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"file": "a.jpg", "captions": ["a\\u00a0dog \\n runs"]}')
    assert read_captions(tmp_path / "a.jsonl")[0].regions[0].caption == "a dog runs"
