import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from check_support import FakeCaptioner
from phototrace.commonsense.rules import Entry
from phototrace.errors import InputError, NotFoundError, UnavailableError
from phototrace_app.checking import rules
from phototrace_app.checking.rule_building import build_from_visual_genome, build_rules, export_rules, store_entries
from phototrace_app.checking.rule_sets import reading
from support import write_samples

pytestmark = pytest.mark.usefixtures("db")


def build(path, *captions, kind="normal", rule_set="mine"):
    path.write_text("\n".join(captions))
    return build_rules(path, kind, rule_set)


def counts(rule_set="mine"):
    return {(rule.text, rule.kind): rule.count for rule in rules.search_rules(rule_set=rule_set)}


def state(rule_set="mine"):
    with reading(rule_set) as (row, stored):
        return row.normal, row.abnormal, sorted(map(tuple, stored.pairs(100)))


def test_counts_add_up_over_captions_and_sources(tmp_path):
    built = build(tmp_path / "a.txt", "a dog on the grass", "Dogs on green grass", "a cat")
    build(tmp_path / "b.txt", "the dog on some grass", "a cat on a sofa")
    assert (built.read, built.rules, built.version) == (3, 1, 1)
    assert counts() == {("dog on grass", "normal"): 3, ("cat on sofa", "normal"): 1}
    assert rules.search_rules("Dogs", rule_set="mine")[0].sources == [
        str(tmp_path / name) for name in ("a.txt", "b.txt")
    ]
    assert rules.look_up(["a brown dog on the grass", "a dog on the moon"], "mine") == [
        ("dog on grass", 3, 0),
        ("dog on moon", 0, 0),
    ]


def test_an_import_is_repeatable_and_a_changed_file_replaces_itself(tmp_path):
    build(tmp_path / "a.txt", "a dog on the grass")
    for name in ("a.txt", "copy.txt"):
        again = build(tmp_path / name, "a dog on the grass")
        assert (again.changed, again.version) == (False, 1)
    build(tmp_path / "a.txt", "a cat on a sofa")
    assert counts() == {("cat on sofa", "normal"): 1}
    assert state() == (1, 0, [("cat", "sofa", 1)])


def test_an_import_is_all_or_nothing(tmp_path):
    build(tmp_path / "a.txt", "a dog on the grass")

    def failing_after_the_first_copy():
        yield from (Entry(f"thing{n} on table", "normal", f"thing{n}|on|table") for n in range(60_000))
        raise InputError("bad line")

    for name in ("mine", "new"):
        with pytest.raises(InputError, match="bad line"):
            store_entries(failing_after_the_first_copy(), str(tmp_path / "a.txt"), name)
    with pytest.raises(InputError, match="line 2"):
        build(tmp_path / "b.txt", "a pig flying", "a purple cow", kind="abnormal")
    with pytest.raises(NotFoundError):
        counts("new")
    assert counts() == {("dog on grass", "normal"): 1}


def test_adding_and_removing_leaves_things_as_they_were(tmp_path):
    build(tmp_path / "a.txt", "a dog on the grass", "a man with a dog on the grass")
    before = state()
    rules.add_rule("a goat in a tree", "abnormal", "mine")
    rules.add_rule("goats in trees", "normal", "mine")
    assert rules.add_rule("a goat in a tree", "normal", "mine").count == 1
    assert state()[:2] == (3, 0)
    rules.remove_rule("A goat in the tree", "normal", "mine")
    assert state() == before
    with pytest.raises(NotFoundError):
        rules.remove_rule("goat in tree", "normal", "mine")
    rules.remove_source(str(tmp_path / "a.txt"), "mine")
    assert state() == (0, 0, [])


def test_writers_at_once_lose_nothing():
    animals = ["cow", "dog", "cat", "pig"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda animal: rules.add_rule(f"a {animal} in a field", "normal", "mine"), animals))
    assert state() == (4, 0, sorted((*sorted((animal, "field")), 1) for animal in animals))


def test_search_pages_and_takes_wildcards_as_text(tmp_path):
    build(tmp_path / "a.txt", *["a dog on a bed"] * 3, *["a dog on a sofa"] * 2, "a bulldog on a rug")
    rules.add_rule("<pet> <in> <sky>", "abnormal", "mine")
    search = partial(rules.search_rules, rule_set="mine")
    assert [rule.text for rule in search("dog", limit=1, offset=1)] == ["dog on sofa"]
    assert [rule.text for rule in search("pet") + search(kind="abnormal")] == ["<pet> <in> <sky>"] * 2
    assert search("%") == search("d_g") == search("'; --\0") == []


def test_conflicts_word_for_word_and_by_kind(tmp_path):
    build(tmp_path / "a.txt", "a dog is in the air", "a zebra walking in the snow", "a zebra near the snow")
    build(tmp_path / "b.txt", "the dog is in the air", "<savanna animal> <in> <snow>", "a pig flying", kind="abnormal")
    assert [(one.abnormal.text, one.normal.text) for one in rules.conflicts("mine")] == [
        ("dog be in air", "dog be in air"),
        ("<savanna animal> <in> <snow>", "zebra walk in snow"),
    ]


def test_an_export_imports_as_the_same_rules(tmp_path):
    captions = ["a man wearing orange", "an orange near a light", "a plane leaves a trail", "it is up there"]
    build(tmp_path / "a.txt", *captions, *captions[:2])
    build(tmp_path / "b.txt", "<pet> <in> <sky>", "a pig flying", kind="abnormal")
    export_rules(tmp_path / "out.csv", "mine")
    build_rules(tmp_path / "out.csv", rule_set="copy")
    assert rules.search_rules(rule_set="copy") == rules.search_rules(rule_set="mine")
    assert state("copy") == state()


def test_rules_from_photos(tmp_path):
    folder = write_samples(tmp_path / "photos", ["coffee", "chelsea"])
    (folder / "broken.jpg").write_bytes(b"")
    built = build_rules(folder, rule_set="mine", captioner=FakeCaptioner({"coffee.jpg": ["a cup on a table"]}))
    assert [one.file for one in built.skipped] == ["broken.jpg"]
    assert counts() == {("cup on table", "normal"): 1, ("dog on grass", "normal"): 1}
    assert rules.list_sources("mine")[0].credit == "model-labelled by fake"
    with pytest.raises(InputError, match="caption what is wrong"):
        build_rules(folder, "abnormal", "mine")


def test_visual_genome_from_a_server(tmp_path, home):
    with ZipFile(tmp_path / "regions.json.zip", "w") as archive:
        archive.writestr("region_descriptions.json", json.dumps([{"regions": [{"phrase": "a clock on a pole"}] * 2}]))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            changed = [build_from_visual_genome("mine", f"{address}/regions.json.zip").changed for _ in range(2)]
            with pytest.raises(UnavailableError, match="404"):
                build_from_visual_genome("mine", f"{address}/gone.zip")
        finally:
            server.shutdown()
    assert changed == [True, False]
    assert counts() == {("clock on pole", "normal"): 2}
    assert not list(home.glob("download-*"))
