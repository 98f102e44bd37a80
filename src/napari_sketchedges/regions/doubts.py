"""The decisions of a cut, in the order in which a person should check them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import ndimage as ndi
from scipy.special import expit, logit

from ..core.arrays import Array, Mask, Window
from .graph import RateWalls, WallGraph
from .merging import regions_after
from .walls import facing_pixels

_SPOILING_SHARE = 0.3
"""A region that gains or loses this share of its area no longer matches its cell."""
_SLIVER = 3
"""A side counts in full from this many times the least size. Smaller ones are often just a thick wall's inside."""


@dataclass(frozen=True, eq=False)
class Doubt:
    """One decision about a wall. Its places are indices of the labels, and are worked out when first asked for.

    Attributes
    ----------
    joined : bool
        The wall was merged away, so its sides are one region in the cut.
    probability : float
        That the wall is real, on the scale of `RegionSettings.merge`.
    weight : float
        The chance that the decision is wrong, times the number of cells that it would then spoil.
    """

    joined: bool
    probability: float
    weight: float
    _basins: Array = field(repr=False)
    _boxes: Array = field(repr=False)
    _merges: Array = field(repr=False)
    """Those that were made before this decision."""
    _pair: Array = field(repr=False)
    """A basin of each side."""

    @cached_property
    def points(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A point well inside each side, near the wall. To reverse the decision, join them or split them."""
        box, sides = self.sides
        on_wall = np.array(np.nonzero(self.wall[1])).mean(axis=1)
        first, second = (_well_inside(sides == side, on_wall) + [span.start for span in box] for side in (1, 2))
        return tuple(first.tolist()), tuple(second.tolist())

    @property
    def sides(self) -> tuple[Window, Array]:
        """A box round both sides, and bytes that are 1 on the first, 2 on the second and 0 elsewhere."""
        regions = regions_after(self._merges, len(self._boxes))
        first, second = (regions == regions[basin] for basin in self._pair)
        spans = self._boxes[first | second]
        box = tuple(map(slice, spans[..., 0].min(axis=0).tolist(), spans[..., 1].max(axis=0).tolist()))
        return box, np.append(first + 2 * second, 0).astype(np.uint8)[self._basins[box]]

    @property
    def wall(self) -> tuple[Window, Mask]:
        """The box of `sides`, and the pixels in it where they touch: a line two pixels wide."""
        box, sides = self.sides
        wall = np.zeros(sides.shape, bool)
        for before, after in facing_pixels(sides):
            touch = sides.take(before) + sides.take(after) == 3
            wall.flat[before[touch]] = wall.flat[after[touch]] = True
        return box, wall


def find_doubts(
    basins: Array,
    boxes: Array,
    graph: WallGraph,
    rate_walls: RateWalls,
    merges: Array,
    rated: Array,
    sides: Array,
    level: float,
    least: int,
) -> list[Doubt]:
    """`merges` are those of the cut, with the probability of each one's wall and the (n, 2) sizes of its sides."""
    regions = regions_after(merges, len(boxes))
    kept, kept_rated = rate_walls(regions)
    bound = {frozenset(pair) for pair in regions[graph.apart].tolist()}
    is_open = np.array([frozenset(pair) not in bound for pair in regions[kept].tolist()], bool)
    kept, kept_rated = kept[is_open], kept_rated[is_open]
    sizes = np.concatenate([sides, np.bincount(regions, graph.sizes)[regions[kept]]])
    pairs, probability = np.concatenate([merges, kept]), np.concatenate([rated, kept_rated])
    joined = np.arange(len(pairs)) < len(merges)

    margin = logit(np.clip(probability, 1e-3, 1 - 1e-3)) - logit(np.clip(level, 0.01, 0.99))
    smaller = sizes.min(axis=1)
    # The smaller side is lost or made up in any case. The larger is spoilt only if it changes enough.
    spoilt = 1 + np.minimum(smaller / sizes.sum(axis=1) / _SPOILING_SHARE, 1)
    weights = expit(np.where(joined, margin, -margin)) * spoilt * np.minimum(smaller / max(_SLIVER * least, 1), 1)
    order = np.argsort(-weights, kind="stable")
    return [
        Doubt(bool(joined[at]), float(probability[at]), float(weights[at]), basins, boxes, merges[:at], pairs[at])
        for at in order[(smaller >= least)[order]].tolist()
    ]


def _well_inside(side: Mask, near: Array) -> Array:
    """Of the pixels that are nearly as deep as any, the one nearest to a place."""
    box = ndi.find_objects(side.view(np.uint8))[0]
    # A side that lies in one plane has no depth across planes.
    thick = [size > 1 for size in side[box].shape]
    padded = np.pad(side[box], [(int(is_thick),) * 2 for is_thick in thick])
    depth = ndi.distance_transform_edt(padded) if any(thick) else padded
    deep = np.argwhere(depth >= 0.8 * depth.max()) - thick + [span.start for span in box]
    return deep[((deep - near) ** 2).sum(axis=1).argmin()]
