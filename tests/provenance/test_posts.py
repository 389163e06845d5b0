"""Photos inside posts, collages and clips."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from phototrace import build_graph
from phototrace.images import Box, ImageFile, load_photo
from phototrace.matching.panels import find_panels, is_graphic
from phototrace.provenance import build
from phototrace.provenance.framing.pictures import cut
from post_support import THEMES, collage, feed_post, form, meme, nested, story, words, write
from support import SAMPLES, encoded, sample

CAT, CUP, ROCKET, PILOT = map(sample, ("chelsea", "coffee", "rocket", "astronaut"))
LAYOUTS = {
    **{theme: feed_post(CUP, theme=theme) for theme in THEMES},
    "edge to edge": feed_post(CAT, margin=0, radius=0),
    "story": story(PILOT),
    "meme": meme(CAT),
    "caption below": meme(CAT, below=True),
    "gutters": collage([CAT, CUP, ROCKET, PILOT], gutter=6),
    "no gutters": collage([CAT, CUP, PILOT], columns=3),
    "nested": nested(feed_post(CAT, theme="dim"), feed_post, seed=1),
    "posted collage": nested(collage([CAT, CUP]), feed_post),
}


def jpeg(image, quality=80):
    return Image.open(io.BytesIO(encoded(image, quality=quality)))


def graph_of(**images):
    return build_graph(
        [ImageFile(name, x if isinstance(x, bytes) else encoded(x, quality=85)) for name, x in images.items()]
    )


def links_of(graph):
    return {(graph.nodes[link.source].file, graph.nodes[link.target].file): link for link in graph.links}


def relations_of(graph):
    return {(*(graph.nodes[at].file for at in one.nodes), one.relation) for one in graph.related}


def families_of(graph):
    return [sorted(graph.nodes[at].file for at in one.members) for one in graph.families if len(one.members) > 1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_photos_in_a_layout_are_found(layout):
    page, boxes = LAYOUTS[layout]
    found = find_panels(np.asarray(jpeg(page)))
    assert len(found) == len(boxes)
    for box in (Box.from_corners(*corners) for corners in boxes):
        assert max(box.shared_area(one) / max(box.area, one.area) for one in found) > 0.93


@pytest.mark.parametrize("name", SAMPLES)
def test_a_photo_is_left_whole_even_in_a_letterbox(name):
    for image in (sample(name), ImageOps.expand(sample(name), (0, 50))):
        assert find_panels(np.asarray(jpeg(image))) == []
        assert not is_graphic(np.asarray(image))


def test_a_panel_keeps_its_place_on_the_jpeg_grid():
    [picture] = cut(0, load_photo(ImageFile("cat", encoded(CAT))), [Box(x=19, y=32, width=200, height=100)])
    assert picture.photo.compression.grid == (5, 0)


def test_a_template_links_nothing_and_each_photo_is_placed_in_its_post():
    graph = graph_of(cat=CAT, cup=CUP, a=feed_post(jpeg(CAT))[0], b=feed_post(jpeg(CUP))[0], c=feed_post(PILOT)[0])
    links = links_of(graph)
    assert set(links) == {("cat", "a"), ("cup", "b")} and not graph.related
    link = links["cup", "b"]
    assert link.edits[0].kind == "frame" and "no change" in link.edits[0].amount and not link.regions
    assert np.allclose(np.array(link.homography)[:2, 2], (24, 150), atol=1.5)


def test_a_change_inside_a_post_is_reported_where_it_is():
    post = feed_post(jpeg(CUP), theme="dark")[0]
    post.paste(CAT.crop((150, 80, 250, 160)), (380, 340))
    [link] = graph_of(cup=CUP, post=post).links
    assert "part of it was changed" in link.edits[0].amount
    assert link.region.shared_area(Box(x=380, y=340, width=100, height=80)) > 0.6 * link.region.area


def test_posts_of_an_absent_photo_have_a_common_source():
    graph = graph_of(a=feed_post(CAT)[0], b=meme(CAT, 1)[0])
    assert not graph.links and relations_of(graph) == {("a", "b", "common source")}


def test_each_of_many_posts_is_linked_to_the_photo():
    posts = {f"post{seed}": meme(jpeg(CAT, 40), seed)[0] for seed in range(7)}
    assert set(links_of(graph_of(cat=CAT, **posts))) == {("cat", name) for name in posts}


def test_a_quoted_post_comes_from_the_post():
    post = jpeg(meme(jpeg(CAT, 85))[0], 85)
    graph = graph_of(cat=CAT, post=post, quoted=feed_post(post, 3, "dim", margin=60)[0])
    assert set(links_of(graph)) == {("cat", "post"), ("post", "quoted")}


def test_a_word_changed_beside_the_photo_is_reported():
    post = feed_post(CAT)[0]
    forged = jpeg(post, 85).copy()
    ImageDraw.Draw(forged).rectangle((128, 18, 220, 44), "white")
    write(forged, (132, 20), "Beacon", 20)
    [link] = graph_of(post=post, forged=forged).links
    [region] = link.regions
    assert np.abs(np.mean(region.outline, 0) - (165, 32)).max() < 15


def test_a_chain_of_collages_joins_no_families():
    first, second = collage([CAT, CUP], gutter=8)[0], collage([CUP, PILOT])[0]
    graph = graph_of(cat=CAT, cup=CUP, pilot=PILOT, x=first, y=second, z=jpeg(first, 85).resize((500, 208)))
    assert set(links_of(graph)) == {("cat", "x"), ("cup", "x"), ("cup", "y"), ("pilot", "y"), ("x", "z")}
    assert families_of(graph) == [["x", "z"]]


def test_a_photo_cut_at_a_pole_is_still_one_photo():
    pole = CUP.copy()
    ImageDraw.Draw(pole).rectangle((297, 0, 302, 400), "white")
    assert len(find_panels(np.asarray(pole))) == 2
    graph = graph_of(a=pole, b=jpeg(pole, 85).rotate(6, Image.Resampling.BICUBIC).crop((40, 40, 560, 360)))
    assert [link.kind for link in graph.links] == ["edit"]


def test_one_form_filled_in_three_ways_is_not_a_chain():
    forms = {name: form([words(10 * at + line, 3) for line in range(5)]) for at, name in enumerate("abc")}
    graph = graph_of(**forms)
    assert not graph.links and {one.relation for one in graph.related} == {"common source"}
    assert {frozenset(ends) for ends in links_of(graph_of(blank=form([]), **forms))} <= {
        frozenset(("blank", name)) for name in forms
    }


def clip(*frames):
    first, *rest = (ImageOps.fit(frame, (360, 270)) for frame in frames)
    return encoded(first, "WEBP", save_all=True, append_images=rest, duration=500, quality=90)


def test_stills_are_linked_to_their_clip_with_the_time_and_a_title_card_links_nothing():
    title = form(["Our week in pictures"])
    ours = clip(title, CAT, CUP)
    frames = Image.open(io.BytesIO(ours))
    stills = {name: frames.seek(at) or frames.convert("RGB") for name, at in (("cat", 1), ("cup", 2))}
    graph = graph_of(ours=ours, theirs=clip(title, PILOT), **stills)
    times = {ends: link.seconds for ends, link in links_of(graph).items()}
    assert times == {("ours", "cat"): (0.5, None), ("ours", "cup"): (1.0, None)}
    assert not families_of(graph) and not graph.related


def test_files_that_are_not_images_do_not_shrink_the_working_size(monkeypatch):
    monkeypatch.setattr(build, "AUTO_PIXELS_IN_ALL", 2 * 1200**2)
    images = [ImageFile(name, encoded(CAT.resize((1200, 1200)))) for name in "ab"]
    others = [ImageFile("notes.txt", b"notes"), ImageFile("cut.jpg", encoded(CUP)[:3000])]
    assert [photo.scale for photo in build.read_case(images + others, "auto")[0]] == [1, 1]


@pytest.mark.parametrize("quality", [30, 50])
def test_a_bare_photo_is_never_surely_cut_from_its_sibling_post(quality):
    lettered = CUP.copy()
    ImageDraw.Draw(lettered).text((20, 20), "BREAKING", fill="white", font_size=60)
    graph = graph_of(original=CUP, post=feed_post(lettered)[0], repost=encoded(lettered, quality=quality))
    links = links_of(graph)
    assert families_of(graph) == [["original", "post", "repost"]]
    assert not any(
        link.sure_to_exist or not link.uncertain for ends, link in links.items() if ends == ("post", "repost")
    )
