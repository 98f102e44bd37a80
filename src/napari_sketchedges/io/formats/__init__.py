"""A module for each image format, imported only when a file needs it.

Each has `series_names(path)`, which names the file's images, and `read(path, index, request)`, which gives one of them.
"""

from .registry import is_zarr as is_zarr
