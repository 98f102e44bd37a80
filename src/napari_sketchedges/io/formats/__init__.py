"""A module for each image format, imported only when a file needs it.

Each has `series_names(path)`, which names the file's images, and `read(path, index, request)`, which gives one of them.
"""

from .registry import FORMATS, IMAGE_SUFFIXES, TIFF_SUFFIXES, Format, format_of, is_zarr
from .stored import Request, StoredImage

__all__ = ["FORMATS", "IMAGE_SUFFIXES", "TIFF_SUFFIXES", "Format", "Request", "StoredImage", "format_of", "is_zarr"]
