"""Pictures as the browser gets them, kept by their files' hashes.

Given pixels or bytes, `st.image` would shrink them and save them as JPEG. It passes a `data:` address on untouched.
"""

from collections.abc import Sequence
from functools import lru_cache

from phototrace.images import Pixels
from phototrace.images.encode import png_uri, shrink
from phototrace.parallel import map_threads
from phototrace.provenance.graph import Link, Node, ProvenanceGraph
from phototrace.reports.graph_drawing import THUMBNAIL_SIDE, graph_svg
from phototrace.reports.link_views import link_views
from phototrace_app.evidence import stored_photo

MANY_IMAGES = 100


@lru_cache(maxsize=4)
def drawing(graph: ProvenanceGraph) -> str:
    return graph_svg(graph, _thumbnails(graph.nodes))


@lru_cache(maxsize=4)
def _thumbnails(nodes: tuple[Node, ...]) -> Sequence[Pixels]:
    side = THUMBNAIL_SIDE if len(nodes) <= MANY_IMAGES else THUMBNAIL_SIDE // 2
    return map_threads(lambda node: shrink(stored_photo(node.sha256, side).pixels, side), nodes)


@lru_cache(maxsize=4)
def link_pictures(link: Link, source: Node, target: Node, side: int) -> list[str]:
    """Before, after and difference; or just the two images, where they were not aligned."""
    photos = map_threads(lambda node: stored_photo(node.sha256, side), [source, target])
    return map_threads(png_uri, link_views(link, *photos) if link.homography else [one.pixels for one in photos])
