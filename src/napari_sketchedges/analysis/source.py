"""The file that an image came from, and telling whether an image is still the same."""

import hashlib
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np

from ..core.errors import SketchEdgesError
from ..core.image.planes import Planes
from ..core.tiling import scatter, tiles, whole
from ..io.images import ImageFile, read_image

HASHED_WHOLE_UP_TO = 2**28
"""Pixels. A larger image is known by `WINDOWS` squares spread over it. Analysis files depend on these three."""
WINDOWS, WINDOW_SIDE = 251, 512


class ImageNeeded(SketchEdgesError):
    """An analysis cannot open, because its image has moved, has changed, or was too large to be saved with it.

    Attributes
    ----------
    digest : str
        That of the image's pixels, by which it can be recognised.
    changed : Path or None
        The file that is where the image was, if it has other pixels of the same shape.
    """

    def __init__(self, message: str, digest: str = "", changed: Path | None = None) -> None:
        super().__init__(message)
        self.digest, self.changed = digest, changed


@dataclass(frozen=True)
class ImageSource:
    """How an image is read from its file."""

    path: Path
    axes: str = ""
    channel_axis: int | None = None
    series: str = ""

    def read(self) -> ImageFile:
        return read_image(self.path, axes=self.axes, channel_axis=self.channel_axis, series=self.series, guess=True)


def image_digest(image: Planes) -> str:
    """Hash the pixels of every channel. It does not depend on where the channel axis is, or on how they are stored."""
    shape, dtype = image.shape, np.dtype(image.data.dtype).newbyteorder("<")
    channels = range(1 if image.channel_axis is None else image.data.shape[image.channel_axis])
    is_small = prod(shape) <= HASHED_WHOLE_UP_TO
    digest = hashlib.sha256(f"{shape} {len(channels)} {dtype.name}".encode())
    for window in tiles(whole(shape), (4096, 4096)) if is_small else scatter(shape, WINDOWS, WINDOW_SIDE):
        digest.update(np.ascontiguousarray(image.read(window, channels), dtype).data)
    return digest.hexdigest()
