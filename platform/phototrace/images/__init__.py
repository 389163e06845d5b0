"""The one image loader: find files, then decode each to upright 8-bit sRGB."""

from phototrace.images.box import Box, Outline
from phototrace.images.files import ImageFile, ImageSources, find_images
from phototrace.images.formats import MAX_PIXELS, check_header, is_image
from phototrace.images.load import load_photo, load_photos, try_load_photo
from phototrace.images.photo import Metadata, Photo, Pixels, Skipped

__all__ = [
    "MAX_PIXELS",
    "Box",
    "ImageFile",
    "ImageSources",
    "Metadata",
    "Outline",
    "Photo",
    "Pixels",
    "Skipped",
    "check_header",
    "find_images",
    "is_image",
    "load_photo",
    "load_photos",
    "try_load_photo",
]
