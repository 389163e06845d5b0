import json
from zipfile import ZipFile

import pytest

from phototrace.commonsense.caption_files import read_captions
from phototrace.commonsense.rule_files import read_entries
from phototrace.errors import InputError

CAPTIONS = ["A dog on the grass.", "a cat, asleep on a sofa"]
RULES = [("dog on grass", 1), ("cat on sofa", 1)]
GENOME = json.dumps([{"id": 1, "regions": [{"phrase": caption, "x": 1} for caption in CAPTIONS]}])


def rules_in(path):
    return [(entry.text, entry.count) for entry in read_entries(path) if entry]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("regions.json", GENOME),
        ("regions.JSON", "\ufeff\n " + GENOME),
        ("coco.json", json.dumps({"images": [], "annotations": [{"caption": caption} for caption in CAPTIONS]})),
        ("lines.jsonl", json.dumps({"file": "a.jpg", "captions": CAPTIONS}) + "\r\n\r\n"),
        ("plain.txt", "\ufeff# mine\r\n" + "\r\n\r\n".join(CAPTIONS)),
        ("pasted.txt", "<p>A <b>dog</b> on the&nbsp;grass</p>\n\x1b[32ma cat\x1b[0m on a so\u00adfa \u200d"),
        ("table.csv", 'id,caption\n1,A dog on the grass.\n2,"a cat, asleep on a sofa"\n'),
        ("excel.csv", "My captions;\n;\nID;Caption\n1;A dog on the grass.\n;\n2;a cat, asleep on a sofa\n"),
        ("triples.tsv", "subject\tpredicate\tobject\tcount\ndogs\ton\tgrass\t1\ncat\ton\tsofa\t1\n"),
        ("edited.csv", "rule,kind,outline\nA dog on the grass,Normal,cow|on|grass\ncat on sofa,normal,cat|on|sofa\n"),
    ],
)
def test_every_format_gives_the_same_rules(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert rules_in(tmp_path / name) == RULES


def test_zipped_json(tmp_path):
    with ZipFile(tmp_path / "regions.json.zip", "w") as archive:
        archive.writestr("region_descriptions.json", GENOME)
    assert rules_in(tmp_path / "regions.json.zip") == RULES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "caption,count\ndog on grass,2\ncat on sofa,1.234\n", "line 3: the count is '1.234'"),
        ("a.csv", "rule,kind\ndog on grass,odd\n", "line 2: the kind is 'odd'"),
        ("a.csv", "caption,count\n,3\n", "line 2: the caption is missing"),
        ("a.csv", "id,words\n1,dog on grass\n", "no header with a column caption"),
        ("a.json", GENOME[:-20], "damaged after caption 1"),
        ("a.json", '{"captions": []}', "neither Visual Genome"),
        ("a.jsonl", '{"file": "a", "captions": []}\n{"file": "b", "captions": "a dog"}', "line 2: expected a name"),
        ("a.txt", "a dog on the grass\n<fish> <in> <desert>", "line 2: only an abnormal rule"),
        ("a.xlsx", "", "should end in"),
    ],
)
def test_a_bad_line_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        rules_in(tmp_path / name)


def test_captions_that_postgres_could_not_store_become_text(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"file": "a\\ud800", "captions": ["a\\u0000dog", " "]}')
    [image] = read_captions(tmp_path / "a.jsonl")
    assert (image.file, [region.caption for region in image.regions]) == ("a?", ["a dog"])
