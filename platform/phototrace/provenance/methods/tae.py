"""The provenance paper's method: transformation-aware embeddings of patches, joined by Kruskal's algorithm."""

from collections.abc import Sequence

from phototrace.images import Photo, Pixels
from phototrace.models.embedder import Patches, load_embedder
from phototrace.parallel import map_threads
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options
from phototrace.provenance.patch_graph import link_by_patches
from phototrace.provenance.patches import cut_patches, keypoints

PATCHES = 500


def sample_patches(pixels: Pixels) -> Patches:
    return cut_patches(pixels, keypoints(pixels, PATCHES))


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    embedder = load_embedder(options.model)
    descriptors = map_threads(
        lambda photo: embedder.embed(sample_patches(photo.pixels)), photos, "Embedding patches", options.progress
    )
    return link_by_patches(descriptors, options.progress)
