"""The live-wire: a line that follows an edge map from one click to the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, hypot, sqrt
from typing import Self

import numpy as np

from ..core.arrays import Array, FloatImage, ImageLike, Window
from ..core.errors import SketchEdgesError
from ..core.image.edge_maps import as_edge_map, full_scale
from ..core.image.planes import as_array, is_lazy
from ..core.threads import kernel
from ..core.tiling import whole, with_halo

SNAP = 3.0
"""How far off its boundary a click usually is, in pixels."""
FAINTEST = 0.02
"""Added to every strength, so that a pixel of gap costs as much as seven of a sure boundary, and no more."""
DETOURS = (32, 96)
"""A leg may stray from the box round its ends by half its span, within these limits in pixels."""
CLEARANCE = 3
"""This near to what is traced, the map counts as blank. Otherwise a loop would close by running back along itself."""
PULL = 1e-4
"""The cost of each pixel of distance from the straight line. It only breaks ties, so that a gap is crossed straight."""


@dataclass(frozen=True, eq=False)
class LiveWire:
    """A line that is being traced in one plane. Each step returns a new one, so a step can be tried and dropped.

    Attributes
    ----------
    read : callable
        Gives the edge map, in 0..1, in a window of the plane. Only the surroundings of one leg are ever asked for.
    shape : tuple of int
        That of the plane.
    legs : tuple of (n, 2) int arrays
        The pixels that each click has added. The first is a single pixel.
    closed : bool
    """

    read: Callable[[Window], FloatImage]
    shape: tuple[int, ...]
    legs: tuple[Array, ...] = ()
    closed: bool = False

    @property
    def pixels(self) -> Array:
        """The (n, 2) rows and columns of the 8-connected line. A closed one ends where it starts."""
        return np.vstack([np.empty((0, 2), int), *self.legs])

    @property
    def anchors(self) -> Array:
        """The pixel that each click has fixed."""
        return np.array([leg[-1] for leg in self.legs], int).reshape(-1, 2)

    def to(self, point: Array, snap: float = SNAP, *, straight: bool = False) -> Self:
        """Go on to the boundary near a point. One that is outside the plane is moved to its border."""
        point = np.clip(point, 0, np.subtract(self.shape, 1))
        end = self._snapped(point, snap) if snap else np.rint(point).astype(int)
        if not self.legs:
            return replace(self, legs=(end[None],))
        if np.array_equal(start := self.legs[-1][-1], end):
            return self
        leg = _straight(start, end) if straight else self._cheapest(start, end)
        return replace(self, legs=(*self.legs, leg[1:]))

    def close(self, *, straight: bool = False) -> Self:
        """Go on to the first point."""
        return replace(self.to(self.legs[0][0], snap=0, straight=straight), closed=True)

    def back(self) -> Self:
        """Drop the last click."""
        return replace(self, legs=self.legs[:-1], closed=False)

    def _snapped(self, point: Array, snap: float) -> Array:
        """The likeliest pixel to be meant, by its strength and a Gaussian error of the hand."""
        window, corner = _around(np.rint(point)[None], 2 * snap, self.shape)
        rows, columns = np.ogrid[window]
        nearness = np.exp(-((rows - point[0]) ** 2 + (columns - point[1]) ** 2) / (2 * snap**2))
        likelihood = (self.read(window) + FAINTEST) * nearness
        return corner + np.unravel_index(likelihood.argmax(), likelihood.shape)

    def _cheapest(self, start: Array, end: Array) -> Array:
        ends = np.array([start, end])
        window, corner = _around(ends, np.clip(hypot(*(end - start)) / 2, *DETOURS), self.shape)
        strength, traced = np.array(self.read(window), np.float32), self.pixels
        # The line has to leave one end and reach the other, whatever is traced there.
        traced = traced[(np.abs(traced[:, None] - ends).max(axis=2) > CLEARANCE + 1).all(axis=1)]
        near = (traced[:, None] - corner + np.argwhere(np.ones((2 * CLEARANCE + 1,) * 2)) - CLEARANCE).reshape(-1, 2)
        strength[*near[((near >= 0) & (near < strength.shape)).all(axis=1)].T] = 0
        # Without the root, the line takes long detours to stay on the strongest boundaries.
        path = _cheapest_path(1 / np.sqrt(strength + FAINTEST), *(ends - corner).ravel().tolist())
        return corner + np.column_stack(np.unravel_index(path, strength.shape))


def trace_boundary(edge_map: ImageLike, points: ImageLike, *, closed: bool = False, snap: float = SNAP) -> Array:
    """Follow the boundary that passes through a few points, as the Trace tool does between clicks.

    From each point to the next, the line is the cheapest path, where a step costs its length over the square root of
    the edge map. It crosses gaps, and keeps off its own earlier course.

    Parameters
    ----------
    edge_map : (rows, columns) array
        The `probability` of `detect_edges`, or any tool's map. Of a lazy one, only the parts near the line are read.
    points : (n, 2) array
        Two or more rows and columns, in order along the boundary.
    closed : bool
        Go on from the last point to the first.
    snap : float
        How far off the boundary the points may be, in pixels. Each moves by up to about twice this. 0 keeps them.

    Returns
    -------
    (m, 2) int array
        The row and the column of each pixel of an 8-connected line. A closed one ends where it starts.

    References
    ----------
    .. [1] E. N. Mortensen and W. A. Barrett, "Intelligent scissors for image composition", SIGGRAPH 1995.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> ring = np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 1
    >>> line = se.trace_boundary(ring, [(10, 32), (53, 30)], closed=True)
    >>> bool(ring[*line.T].all()), len(line) > 100
    (True, True)
    """
    values, clicks = as_array(edge_map, "An edge map"), np.asarray(points, float)
    if len(shape := tuple(values.shape)) != 2:
        raise SketchEdgesError(f"A line is traced in one plane, but the edge map has shape {shape}. Index a plane.")
    if clicks.ndim != 2 or clicks.shape[1] != 2 or len(clicks) < 2:
        raise SketchEdgesError(f"A line needs two or more (row, column) points, not an array of {clicks.shape}.")
    if len(outside := clicks[~((clicks >= -0.5) & (clicks <= np.subtract(shape, 0.5))).all(axis=1)]):
        raise SketchEdgesError(
            f"The points must lie in the map of shape {shape}, but {tuple(outside[0].tolist())} does not. "
            "Give each as (row, column)."
        )
    if not 0 <= snap < np.inf:
        raise SketchEdgesError(f"snap is a distance in pixels, from 0 up, not {snap!r}.")
    # The full scale is judged once: from the whole map or, if that is lazy, from the boundaries round the points.
    near = [_around(np.rint(click)[None], DETOURS[1], shape)[0] for click in clicks]
    seen = near if is_lazy(values) else [whole(shape)]
    full = full_scale(np.concatenate([np.asarray(values[window]).ravel() for window in seen]))
    wire = LiveWire(lambda window: as_edge_map(values[window], full), shape)
    for click in clicks:
        wire = wire.to(click, snap)
    return (wire.close() if closed else wire).pixels


def _around(points: Array, margin: float, shape: tuple[int, ...]) -> tuple[Window, Array]:
    """The window round some pixels, and its corner."""
    box = tuple(slice(int(axis.min()), int(axis.max()) + 1) for axis in points.T)
    window = with_halo(box, ceil(margin), shape)
    return window, np.array([span.start for span in window])


def _straight(start: Array, end: Array) -> Array:
    return np.rint(np.linspace(start, end, np.abs(end - start).max() + 1)).astype(int)


@kernel
def _cheapest_path(cost: FloatImage, first_row: int, first_column: int, last_row: int, last_column: int) -> Array:
    """Dijkstra's search between two different pixels, which returns flat indices.

    scikit-image's holds the GIL, and so the window, while it runs. Buckets stand in for its heap: each spans less than
    any step costs, so the pixels in one cannot improve on each other, and need no order.
    """
    rows, columns = cost.shape
    first, last = first_row * columns + first_column, last_row * columns + last_column
    rise, run = last_row - first_row, last_column - first_column
    pull, width = PULL / hypot(rise, run), 0.99 * cost.min()
    spent, came_from = np.full(cost.size, np.inf), np.empty(cost.size, np.int32)
    # A ring of buckets, longer than the dearest step. Each is a linked list, and a pixel is pushed at most 8 times.
    heads = np.full(int((sqrt(2) * cost.max() + PULL * (rows + columns)) / width) + 2, -1)
    pixels, links = np.empty(8 * cost.size, np.int32), np.empty(8 * cost.size, np.int32)
    spent[first], heads[0], pixels[0], links[0], entries, level = 0.0, 0, first, -1, 1, 0
    while spent[last] >= level * width:
        entry, heads[level % len(heads)] = heads[level % len(heads)], -1
        while entry >= 0:
            here, entry = pixels[entry], links[entry]
            if int(spent[here] / width) < level:
                continue  # It was reached more cheaply since.
            row, column = divmod(here, columns)
            for down in range(max(row - 1, 0), min(row + 2, rows)):
                for along in range(max(column - 1, 0), min(column + 2, columns)):
                    there = down * columns + along
                    if spent[there] <= spent[here]:
                        continue
                    length = sqrt(2) if down != row and along != column else 1.0
                    aside = abs((down - first_row) * run - (along - first_column) * rise)
                    price = spent[here] + length * (cost[row, column] + cost[down, along]) / 2 + pull * aside
                    if price < spent[there]:
                        spent[there], came_from[there] = price, here
                        bucket = int(price / width) % len(heads)
                        pixels[entries], links[entries], heads[bucket] = there, heads[bucket], entries
                        entries += 1
        level += 1
    path = [last]
    while path[-1] != first:
        path.append(came_from[path[-1]])
    return np.array(path[::-1])
