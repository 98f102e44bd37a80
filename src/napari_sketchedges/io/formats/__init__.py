"""A module for each image format, imported only when a file needs it.

Each has `series_names(path)`, which names the file's images, and `read(path, index, request)`, which gives one of them.
Where the images have no order, `read` takes a name instead, and `holds(path, name)` says whether it is there.
"""

from .registry import is_zarr as is_zarr
