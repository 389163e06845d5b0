import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phototrace.errors import InputError
from phototrace.outputs import write_output
from phototrace.tables import read_table, to_csv

CELLS = st.text('ab ,;|"é', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), max_size=5),
    separator=st.sampled_from(",;\t|"),
    title=st.sampled_from(["", "\ufeff", "Exported today\n\n"]),
    header=st.sampled_from([("caption", "count"), ("CAPTION", " Count ")]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, rows, separator, title, header, line_end):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([header, (), *rows, ("", "")])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes((title + text.getvalue()).encode())
    assert [(row["caption"], row["count"]) for _, row in read_table(path, ["caption", "count"])] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"name\nx\n", "no header line"), (b"caption\ncaf\xe9\n", "not UTF-8"), (b"caption,n\na,b,c\n", "line 2")],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_table(tmp_path / "table.csv", ["caption"]))


def test_formulas_stay_text_and_numbers_stay_numbers():
    assert to_csv(["file", "shift"], [("=1+1.jpg", -2)]) == "file,shift\n'=1+1.jpg,-2\n"


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match="cannot write"):
        write_output(tmp_path / "taken", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
