"""Regions at every level from fine to coarse, and cutting them at one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from scipy.ndimage import find_objects

from ..core.arrays import Array, FloatImage, ImageLike, Mask, Point, Window
from ..core.disjoint_sets import find_root, join
from ..core.errors import SketchEdgesError
from ..core.image.edge_maps import as_edge_map
from ..core.image.measuring import Spacing, checked_scale, measured_axes, pixel_size
from ..core.image.planes import as_array, require_fits_in_memory
from ..core.progress import Progress, part, silent
from ..core.settings.regions import RegionSettings
from ..core.threads import kernel
from .basins import OUTSIDE
from .doubts import Doubt, find_doubts
from .filtering import filter_regions
from .graph import RateWalls, WallGraph, find_graph
from .learned.merge import WALL_LIKE, LearnedMerge, find_fragments, likeness_to_walls
from .learned.statistics import Statistics
from .merging import merge_basins, regions_after
from .splitting import split_basins, split_pixels

MAX_BLOCK_PIXELS = 2**27
"""In one plane, or in one volume."""
_MOST_PIXELS_TO_REDO = 2**17
"""A split finds the basins of a box in one plane anew up to this size, which takes some 20 ms."""
_LINES_WEIGHT = 0.5
"""In a split, a line in the image that looks like a wall counts as this much boundary probability."""


@dataclass(frozen=True, eq=False)
class RegionHierarchy:
    """The finest regions of an image, and the order in which they merge.

    Attributes
    ----------
    basins : int32 array
        The finest regions, numbered from 0 through all the planes. It is −1 where the mask is 0.
    graph : WallGraph
        Their sizes, and the walls between them.
    merges : (n, 2) int array
        Two touching basins whose regions merge.
    ratings : (n,) float array
        The strength of the wall that each merge removes or, with a learned merge, the probability that it is real.
    rate_walls : callable
        Rates the walls of any cut in the same way: see `WallGraph.rate_walls`.
    scale : float
        The scale of the edges, which the least size of a region follows.
    axes : int
        2 for planes, and 3 for volumes.
    lines : uint8 array, optional
        With a learned merge, how much each pixel looks like a wall. A split follows it where the map shows none.
    """

    basins: Array
    graph: WallGraph
    merges: Array
    ratings: Array
    rate_walls: RateWalls
    scale: float = 1.0
    axes: int = 2
    lines: Array | None = None

    @property
    def sizes(self) -> Array:
        """The pixels of each basin."""
        return self.graph.sizes

    @property
    def levels(self) -> Array:
        """The setting of `merge` from which each merge is made. It never falls, so cuts are nested."""
        return np.maximum.accumulate(self.ratings)

    def cut(self, settings: RegionSettings | None = None) -> Array:
        """Label the regions from 1, as int32. This takes one pass over the image, so a slider can call it."""
        is_made = self._merged_sizes(RegionSettings.or_default(settings)).all(axis=1)
        regions = regions_after(self.merges[is_made], len(self.sizes))
        return np.append(regions + 1, np.int32(0))[self.basins]

    def doubts(self, settings: RegionSettings | None = None) -> list[Doubt]:
        """The decisions of a cut, most doubtful first: the walls that it keeps, and those that it merges away.

        A decision is doubtful if its wall's probability is near `merge`, and the more so if a mistake would spoil two
        cells. Painted walls are settled, and so are those of regions under the least size, so neither is listed.
        """
        settings = RegionSettings.or_default(settings)
        sides, least = self._merged_sizes(settings), settings.least_pixels(self.scale, self.axes)
        is_made = sides.all(axis=1)
        made = self.merges[is_made], self.ratings[is_made], sides[is_made]
        return find_doubts(self.basins, self._boxes, self.graph, self.rate_walls, *made, settings.merge, least)

    def split(
        self,
        box: Window,
        inside: Mask,
        a: Point,
        b: Point,
        probability: FloatImage,
        links: Sequence[tuple[Point, Point]] = (),
        sides: Array | None = None,
    ) -> Mask:
        """Part a region along the best wall between two of its points.

        Parameters
        ----------
        box : tuple of slices
            A window of the labels.
        inside : bool array of the box's shape
            The region. It may be any set of pixels, and need not be one of a cut.
        a, b : tuple of int
            Two of its pixels, as indices of the whole labels.
        probability : array
            The whole edge map.
        links : sequence of pairs of points, optional
            Pixels of the region that stay together.
        sides : array of the box's shape, optional
            1 and 2 where pixels are known to go with `a` and with `b`.

        Returns
        -------
        bool array of the box's shape
            The part that goes with `b`.
        """
        pairs = np.array([(a, b), *links]) - [span.start for span in box]
        relief, basins, graph, merges = probability[box], self.basins[box], self.graph, self.merges
        if self.lines is not None and sides is None and inside.size == prod(inside.shape[-2:]) <= _MOST_PIXELS_TO_REDO:
            # The wall that a person wants is often one that the map has missed, and the image still shows.
            relief = relief + self.lines[box] * np.float32(_LINES_WEIGHT / WALL_LIKE)
            (basins, graph), merges = find_graph(relief, inside, None, np.ones(inside.ndim), self.scale), merges[:0]
        part = split_basins(basins, inside, pairs[0], pairs[1:], sides, graph, merges)
        return split_pixels(relief, inside, pairs[0], pairs[1:], self.scale) if part is None else part

    @cached_property
    def _boxes(self) -> Array:
        """(basins, axes, 2): where each basin starts and stops."""
        return np.array([[(span.start, span.stop) for span in box] for box in find_objects(self.basins + 1)])

    def _merged_sizes(self, settings: RegionSettings) -> Array:
        """(n, 2): the sizes of the regions that each merge joins, or 0 if a cut does not make it."""
        sides, min_size = np.zeros(self.merges.shape, np.int64), settings.least_pixels(self.scale, self.axes)
        _cut(self.sizes.copy(), self.merges, self.levels, settings.merge, min_size, sides)
        return sides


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
    return filter_regions(hierarchy.cut(settings), RegionSettings.or_default(settings), hierarchy.axes)


def region_hierarchy(
    probability: ImageLike,
    *,
    scale: float = 1.0,
    volume: bool = False,
    spacing: Spacing = None,
    mask: Mask | None = None,
    painted: Mask | None = None,
    learned: LearnedMerge | None = None,
    progress: Progress = silent,
) -> RegionHierarchy:
    """Do the work of `find_regions` once for all settings.

    Parameters
    ----------
    probability, scale, volume, spacing, progress
        As for `find_regions`.
    mask : bool array of the map's shape, optional
        Where it is false the labels are 0, and no regions merge through there.
    painted : bool array of the map's shape, optional
        Strokes along boundaries. They may be a few pixels off, and cover a part of a wall. No cut merges it away.
    learned : LearnedMerge, optional
        A classifier that rates the walls, in place of their strength. `segment` and `Analysis` bring their model's.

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
    for name, pixels in (("A mask", mask), ("What is painted", painted)):
        if pixels is not None and np.shape(pixels) != shape:
            raise SketchEdgesError(f"{name} must have its edge map's shape, {shape}, but it has {np.shape(pixels)}.")
    blocks = as_edge_map(probability).reshape(-1, *shape[-axes:])
    masks, strokes = (_as_blocks(pixels, blocks) for pixels in (mask, painted))

    basins, count, graphs, faint, fragments = np.empty(blocks.shape, np.int32), 0, [], [], []
    lines = np.empty(blocks.shape if learned else 0, np.uint8)
    for index, (block, kept, stroke) in enumerate(zip(blocks, masks, strokes, strict=True)):
        report = part(progress, 0.75 * index / len(blocks), 0.75 * (index + 1) / len(blocks))
        found, graph = find_graph(block, kept, stroke, size, scale, report)
        np.add(found, count, out=basins[index])
        if kept is not None:
            basins[index][~kept] = OUTSIDE
        if learned:
            cues = learned.cues(tuple(map(int, np.unravel_index(index, shape[:-axes]))), block.shape)
            merges, statistics = find_fragments(found, graph, block, cues, size / size[-1] / scale)
            lines[index] = likeness_to_walls(cues[0], statistics)
            faint.append(merges + count)
            fragments.append(statistics)
        graphs.append(graph)
        count += len(graph.sizes)
    progress(0.75, "Merging regions")
    graph = WallGraph.join(graphs)
    if learned:
        merging = learned.merge(np.concatenate(faint), Statistics.join(fragments), graph.apart)
    else:
        merging = *merge_basins(graph.walls, graph.floors, graph.apart), graph.rate_walls
    progress(1.0, "Merging regions")
    return RegionHierarchy(
        basins.reshape(shape), graph, *merging, scale, axes, lines.reshape(shape) if learned else None
    )


def _as_blocks(pixels: Mask | None, blocks: Array) -> Iterable[Mask | None]:
    return [None] * len(blocks) if pixels is None else (block != 0 for block in np.reshape(pixels, blocks.shape))


@kernel
def _cut(sizes: Array, merges: Array, levels: Array, level: float, min_size: int, sides: Array) -> None:
    """Above the level, a merge still happens if it takes in a region that is too small."""
    regions = np.arange(len(sizes))
    for index in range(len(merges)):
        a, b = find_root(regions, merges[index, 0]), find_root(regions, merges[index, 1])
        if levels[index] <= level or min(sizes[a], sizes[b]) < min_size:
            sides[index, 0], sides[index, 1] = sizes[a], sizes[b]
            sizes[join(regions, a, b)] = sizes[a] + sizes[b]
