"""The provenance paper's method: transformation-aware embeddings of patches, joined by Kruskal's algorithm."""

from collections.abc import Sequence

from phototrace.images import Photo, Pixels
from phototrace.models.embedder import Vectors, load_embedder
from phototrace.parallel import map_threads
from phototrace.provenance.baselines.frames import Frames, frame_patches, keypoint_frames
from phototrace.provenance.baselines.patch_graph import link_by_patches, patch_distance, soft_distance
from phototrace.provenance.descriptors import note_descriptors
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

PATCHES = 1000
DISTANCES = {"aligned": soft_distance, "upright": patch_distance}
"""A model that samples as the paper does is pooled as the paper does."""


def sample_frames(pixels: Pixels) -> Frames:
    return keypoint_frames(pixels, PATCHES)


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    embedder = load_embedder(options.model)
    sampling = embedder.card.preprocessing.get("sampling", "aligned")

    def describe(photo: Photo) -> Vectors:
        return embedder.embed(frame_patches(photo.pixels, sample_frames(photo.pixels), sampling))

    descriptors = map_threads(describe, photos, "Embedding patches", options.progress)
    note_descriptors(descriptors)
    return link_by_patches(descriptors, options.progress, DISTANCES[sampling])
