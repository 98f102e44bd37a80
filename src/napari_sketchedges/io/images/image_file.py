"""An image that was read, with all that its file says about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.arrays import ImageLike
from ...core.image.planes import Planes
from ..geometry import Geometry


@dataclass(frozen=True)
class ImageFile:
    """An image, and what its file says about it."""

    levels: Sequence[ImageLike]
    """The full image, then the coarser levels of a pyramid that was too large to load."""
    geometry: Geometry
    path: Path | None = None
    """Absolute. `read_image(path, series=series, axes=axes)` reads this image again."""
    series: str = ""
    """Which of the file's images this is, as `list_series` names it."""
    is_labels: bool = False
    """The values number objects. ImageJ's own label images may hold those numbers as floats."""
    data_bar: int | None = None
    """The first row of the strip of text that an electron microscope put under the picture."""
    is_lossy: bool = False
    """Compression has changed the values, as JPEG's does."""

    @property
    def data(self) -> ImageLike:
        return self.levels[0]

    @property
    def axes(self) -> str:
        return self.geometry.axes

    @property
    def channel_axis(self) -> int | None:
        return self.geometry.channel_axis

    @property
    def spacing(self) -> tuple[float, ...]:
        """The step along every axis but the channels."""
        return self.geometry.spacing

    @property
    def unit(self) -> str:
        """The unit of lengths, or "" for pixels."""
        return self.geometry.unit

    def voxel(self) -> tuple[tuple[float, ...], int]:
        """Return the size of a voxel along Z, Y and X, and which axis of a result is Z."""
        depth = self.geometry.depth_axis
        return (self.spacing[depth], *self.spacing[-2:]), depth

    def planes(self, channels: Sequence[int] | None = None) -> Planes:
        """Return the image for `detect_edges` or `train`, with no guess about its axes, and its data bar masked."""
        planes = Planes.of(self.data, self.channel_axis, channels, colour="S" in self.axes)
        if self.data_bar is None:
            return planes
        is_picture = np.arange(planes.shape[-2])[:, None] < self.data_bar
        return replace(planes, mask=np.broadcast_to(is_picture, planes.shape[-2:]))
