import json


def test_the_demo_shows_a_paste_a_removal_a_post_and_a_collage(cli, db, tmp_path):
    assert (tmp_path / "report.html").as_uri() in cli("demo", tmp_path).stdout
    graph = json.loads(cli("cases", "show", 1, "--json").stdout)
    names = [node["file"].split(".")[0] for node in graph["nodes"]]
    first_edits = {
        (names[link["source"]], names[link["target"]]): link["edits"][0].split(":")[0] for link in graph["links"]
    }
    assert first_edits == {
        ("coffee", "menu"): "crop",
        ("coffee", "thumbnail"): "scale",
        ("coffee", "forum"): "added",
        ("cat", "forum"): "paste",
        ("forum", "story"): "mirror",
        ("forum", "news"): "added text",
        ("news", "repost"): "border",
        ("news", "post"): "frame",
        ("rocket", "no-rocket"): "removed",
        ("cat", "collage"): "panel",
        ("rocket", "collage"): "panel",
    }
