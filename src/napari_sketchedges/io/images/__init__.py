"""Image files: finding, reading and writing them, whatever their format."""

from ..formats.registry import IMAGE_SUFFIXES, TIFF_SUFFIXES
from .finding import find_images, stem_of
from .image_file import ImageFile
from .reading import MAX_EAGER_BYTES, list_series, read_image, read_labels
from .writing import new_image, write_image

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_EAGER_BYTES",
    "TIFF_SUFFIXES",
    "ImageFile",
    "find_images",
    "list_series",
    "new_image",
    "read_image",
    "read_labels",
    "stem_of",
    "write_image",
]
