"""Regions at every level from fine to coarse, and cutting them at one."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, FloatImage, ImageLike, Mask
from ..core.disjoint_sets import find_root, join, number_sets
from ..core.errors import SketchEdgesError
from ..core.image.edge_maps import as_edge_map
from ..core.image.measuring import Spacing, checked_scale, measured_axes, pixel_size
from ..core.image.planes import as_array, require_fits_in_memory
from ..core.progress import Progress, part, silent
from ..core.settings.regions import RegionSettings
from ..core.threads import kernel
from .basins import OUTSIDE, basins_within, find_basins
from .filtering import filter_regions
from .merging import merge_basins
from .walls import find_walls

MAX_BLOCK_PIXELS = 2**27
"""In one plane, or in one volume."""


@dataclass(frozen=True, eq=False)
class RegionHierarchy:
    """The finest regions of an image, and the order in which they merge.

    Attributes
    ----------
    basins : int32 array
        The finest regions, numbered from 0 through all the planes. It is −1 where the mask is 0.
    sizes : (basins,) int array
        Their pixels.
    merges : (n, 2) int array
        Two touching basins whose regions merge.
    levels : (n,) float array
        The strength of the wall that each merge removes. It never falls within a plane.
    scale : float
        The scale of the edges, which the least size of a region follows.
    axes : int
        2 for planes, and 3 for volumes.
    """

    basins: Array
    sizes: Array
    merges: Array
    levels: Array
    scale: float = 1.0
    axes: int = 2

    def cut(self, settings: RegionSettings | None = None) -> Array:
        """Label the regions from 1, as int32. This takes one pass over the image, so a slider can call it."""
        settings = settings or RegionSettings()
        regions = np.arange(len(self.sizes), dtype=np.int32)
        min_size = settings.least_pixels(self.scale, self.axes)
        _cut(regions, self.sizes.copy(), self.merges, self.levels, settings.merge, min_size)
        return np.append(regions + 1, np.int32(0))[self.basins]


def find_regions(
    probability: ImageLike,
    *,
    settings: RegionSettings | None = None,
    scale: float = 1.0,
    volume: bool = False,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> Array:
    """Divide an image into the regions that its boundaries enclose, such as touching cells.

    Parameters
    ----------
    probability : array
        An edge map from any tool, soft or thin. A stack is divided plane by plane.
    settings : RegionSettings, optional
        Where the hierarchy is cut.
    scale : float
        `Edges.scale`. The smoothing follows it, and so does the least size of a region unless that is given.
    volume : bool
        Treat the last three axes as a volume, and find regions in 3D.
    spacing : sequence of float, optional
        The size of a pixel along each axis. Only the ratios matter.
    progress : callable, optional
        Called with the share done and the step's name. It may raise `Cancelled`.

    Returns
    -------
    int32 array
        A label from 1 up for every pixel: walls are shared out, and background is a region too. No label is in two
        planes of a stack.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> walls = np.zeros((40, 40))
    >>> walls[20] = walls[:, 20] = 1
    >>> int(se.find_regions(walls).max())
    4
    """
    hierarchy = region_hierarchy(probability, scale=scale, volume=volume, spacing=spacing, progress=progress)
    return filter_regions(hierarchy.cut(settings), settings or RegionSettings(), hierarchy.axes)


def region_hierarchy(
    probability: ImageLike,
    *,
    scale: float = 1.0,
    volume: bool = False,
    spacing: Spacing = None,
    mask: Mask | None = None,
    progress: Progress = silent,
) -> RegionHierarchy:
    """Do the work of `find_regions` once for all settings.

    Parameters
    ----------
    probability, scale, volume, spacing, progress
        As for `find_regions`.
    mask : bool array of the map's shape, optional
        Where it is false the labels are 0, and no regions merge through there.

    Returns
    -------
    RegionHierarchy

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.regions import region_hierarchy
    >>> walls = np.zeros((40, 40))
    >>> walls[20] = 0.6
    >>> hierarchy = region_hierarchy(walls)
    >>> [int(hierarchy.cut(se.RegionSettings(merge=merge)).max()) for merge in (0.3, 0.9)]
    [2, 1]
    """
    shape = as_array(probability, "An edge map").shape
    axes = measured_axes(shape, volume)
    size, scale = pixel_size(spacing, axes), checked_scale(scale)
    require_fits_in_memory(shape[-axes:], "Finding regions", MAX_BLOCK_PIXELS)
    require_fits_in_memory(shape, "Finding regions")
    if mask is not None and np.shape(mask) != shape:
        raise SketchEdgesError(f"A mask must have its edge map's shape, {shape}, but it has {np.shape(mask)}.")
    blocks = as_edge_map(probability).reshape(-1, *shape[-axes:])

    basins, count, parts = np.empty(blocks.shape, np.int32), 0, []
    for index, block in enumerate(blocks):
        kept = None if mask is None else np.reshape(mask, blocks.shape)[index] != 0
        report = part(progress, index / len(blocks), (index + 1) / len(blocks))
        found = _block_hierarchy(block, kept, size, scale, report)
        np.add(found.basins, count, out=basins[index])
        if kept is not None:
            basins[index][~kept] = OUTSIDE
        parts.append((found.sizes, found.merges + count, found.levels))
        count += len(found.sizes)
    progress(1.0, "Merging regions")
    sizes, merges, levels = map(np.concatenate, zip(*parts, strict=True))
    return RegionHierarchy(basins.reshape(shape), sizes, merges, levels, scale, axes)


def _block_hierarchy(
    probability: FloatImage, mask: Mask | None, size: Array, scale: float, progress: Progress
) -> RegionHierarchy:
    progress(0.0, "Finding basins")
    basins, floors = find_basins(probability, size, scale)
    if mask is not None:
        basins, floors = basins_within(mask, basins, floors)
    progress(0.5, "Measuring walls")
    walls = find_walls(basins, len(floors), probability, size)
    progress(0.75, "Merging regions")
    return RegionHierarchy(
        basins, np.bincount(basins.ravel() if mask is None else basins[mask]), *merge_basins(walls, floors)
    )


@kernel
def _cut(regions: Array, sizes: Array, merges: Array, levels: Array, level: float, min_size: int) -> None:
    """Above the level, a merge still happens if it takes in a region that is too small."""
    for index in range(len(merges)):
        a, b = find_root(regions, merges[index, 0]), find_root(regions, merges[index, 1])
        if levels[index] <= level or min(sizes[a], sizes[b]) < min_size:
            sizes[join(regions, a, b)] = sizes[a] + sizes[b]
    number_sets(regions)
