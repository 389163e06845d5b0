import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from case_support import chain_of_edits, write_case
from phototrace import build_graph
from phototrace.errors import InputError, NotFoundError
from phototrace.example import write_demo
from phototrace.images import ImageFile, find_images
from phototrace.provenance.sightings import Sighting, checked_time, read_sightings
from phototrace.reports.graph_words import conclusion
from phototrace_app import cases, casework
from support import encoded


@pytest.fixture
def images(db, tmp_path):
    return write_case(tmp_path / "case") / "images"


def links(case):
    return {tuple(case.graph.nodes[end].file for end in link.ends): link.decided for link in case.graph.links}


def test_a_case_grows_by_the_command_and_keeps_its_record(images, cli, tmp_path):
    case = cases.analyse([images / "b.png", images / "c.png"], name="Łódź café")
    cli("cases", "decide", case.id, "reverse", "b.png", "c.png", "--note", "=by phone")
    casework.set_sightings(case.id, [Sighting(file="c.png", first_seen="1 March 2024")])
    cli("cases", "add", case.id, images, "--json")
    outputs = [word for name in ("r.html", "l.csv") for word in ("--out", tmp_path / name)]
    shown = json.loads(cli("cases", "show", case.id, "--json", *outputs).stdout)
    assert [node["file"] for node in shown["nodes"]] == ["a.png", "b.png", "c.png"]
    [decision] = shown["decisions"]
    assert (decision["verdict"], decision["source"], decision["target"]) == ("reverse", 2, 1)
    assert decision["note"] == "=by phone" and decision["made_at"] and decision["found"]["reversed"]
    assert [(one["file"], one["first_seen"]) for one in shown["timeline"]] == [("c.png", "2024-03-01")]
    assert all(words in (tmp_path / "r.html").read_text() for words in ("Reversed, to c.png", "by phone", "2024-03-01"))
    rows = csv.DictReader(io.StringIO((tmp_path / "l.csv").read_text("utf-8-sig")))
    assert ("c.png", "b.png", "reversed") in {(row["Source"], row["Target"], row["Decided"]) for row in rows}
    assert [len(cases.list_cases(name=name)) for name in ("LODZ CAFE\u0301", "%")] == [1, 0]


def test_adding_what_is_held_or_unusable_changes_nothing_and_a_namesake_is_numbered(images, monkeypatch):
    case = cases.analyse([images / "a.png", images / "b.png"])
    with pytest.raises(InputError, match=r"nothing was added: x\.jpg: empty file"):
        casework.add_images(case.id, ImageFile("x.jpg", b""))
    namesake = ImageFile("a.png", encoded(chain_of_edits()[2], "PNG"))
    grown = casework.add_images(case.id, namesake)
    assert [file.name for file in cases.case_files(case.id)] == ["a (2).png", "a.png", "b.png"]
    with monkeypatch.context() as patch:
        patch.setattr(casework, "build", None)
        assert casework.add_images(case.id, [namesake, images / "b.png"]).to_dict() == grown.to_dict()
    assert list(links(casework.remove_images(case.id, ["B.PNG"]))) == [("a.png", "a (2).png")]


def test_removing_a_middle_image_gives_the_links_of_a_new_graph(db, tmp_path):
    write_demo(tmp_path)
    case = cases.analyse([tmp_path / f"{name}.jpg" for name in ("coffee", "forum", "news", "post", "repost", "story")])
    after = casework.remove_images(case.id, ["news.jpg"])
    assert len(after.graph.families) == 1
    assert after.graph.links == build_graph(cases.case_files(case.id)).links


def test_a_pair_that_was_never_compared_stands_in_for_a_rejected_link(images):
    files = find_images(images)
    graph = cases.build(files, "auto")
    near = tuple(one for one in graph.evidence.candidates if {*one.as_edit.ends} != {0, 2})
    case = cases.store_case(
        graph.model_copy(update={"evidence": graph.evidence.model_copy(update={"candidates": near})}), files
    )
    decided = casework.decide(case.id, "b.png", "c.png", verdict="reject")
    assert list(links(decided)) == [("a.png", "b.png"), ("a.png", "c.png")]
    said = " ".join(conclusion(casework.decide(case.id, "a.png", "c.png", verdict="reject").graph))
    assert "c.png stands alone because an analyst rejected" in said and "No link was found" not in said


def test_a_sighting_that_disagrees_is_pointed_out_and_can_be_made_binding(images):
    case = cases.analyse(images)
    table = "File;First seen;Address\r\nA.png;15.03.2024 10:00;\r\nimages/c.png;2024-03-14;https://example.org/é\r\n"
    case = casework.set_sightings(case.id, read_sightings(ImageFile("t.csv", table.encode("utf-8-sig"))))
    assert "c.png was seen before a.png" in " ".join(conclusion(case.graph))
    with pytest.raises(NotFoundError):
        casework.set_sightings(case.id, [Sighting(file="b.png", note="kept?"), Sighting(file="d.png", note="x")])
    bound = casework.decide(case.id, "c.png", "a.png", verdict="order")
    assert [(one["file"], one["seen_before_source"]) for one in bound.to_dict()["timeline"]] == [
        ("c.png", None),
        ("a.png", None),
    ]
    assert len(bound.graph.families) == 1


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("13/03/2024 2:30 PM", "2024-03-13 14:30"),
        ("3/13/24", "2024-03-13"),
        ("2024/3/1", "2024-03-01"),
        ("2024-03-01T14:30:05Z", "2024-03-01 14:30:05+00:00"),
        *((text, None) for text in ("1/3/2024", "March 2024", "45352", "14:30", "2024-03-01 10:00 IST", "soon")),
    ],
)
def test_a_time_is_read_only_if_nothing_must_be_guessed(text, read):
    if read:
        assert checked_time(text) == read
    else:
        with pytest.raises(InputError, match="2024-03-01"):
            checked_time(text)


@given(st.text("0123456789-/:.+ TZ", max_size=26) | st.datetimes().map(str))
def test_any_time_is_refused_or_reads_back_the_same(text):
    try:
        read = checked_time(text)
    except InputError:
        return
    assert checked_time(read) == read


def test_a_day_or_an_unknown_zone_is_not_surely_earlier_than_what_it_may_overlap():
    def before(a, b):
        return Sighting(file="a", first_seen=a).is_before(Sighting(file="b", first_seen=b))

    assert before("2024-03-01", "2024-03-02") and before("2024-03-01 10:00+02:00", "2024-03-01 09:00Z")
    assert not before("2024-03-01", "2024-03-01 23:00") and not before("2024-03-01 08:00", "2024-03-01 09:00Z")
