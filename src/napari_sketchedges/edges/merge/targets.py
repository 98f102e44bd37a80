"""Which walls an annotation settles, among those that come up as regions grow."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse

from ...core.arrays import Array, FloatImage, Mask
from ...regions.graph import find_graph
from ...regions.learned.features import wall_features
from ...regions.learned.merge import find_fragments
from ...regions.learned.rounds import merge_in_rounds
from ...regions.learned.statistics import AMOUNT, Statistics
from .classifier import WallClassifier

_ON, _OFF = 2, 5
"""A wall is on an annotated boundary within the first many pixels, and off it beyond the second: strokes are rough."""
_LEAST_ON, _AMPLY_ON, _LEAST_OFF = 6, 15, 3
"""Pixels of a wall that strokes must cover to settle it. Short of the second, they must cover most of it."""
_MOST = 0.7
_THICK = 10
"""A region that is this many pixels deep behind a wall is no sliver along it."""
_MARGIN = 5
"""The centre line of a thick outline stops short of the border, so cells would meet this near it."""
_PURITY, _LEAST_CELL_PIXELS = 0.6, 5
"""A region is of a cell that holds this share of its annotated pixels, and this many."""
_UP_TO = 0.65
"""Walls are collected until merging has gone this far, well past the default."""

# The annotation rides along as further cues, so that it is summed as the regions merge. These are their columns.
_ON_SUM, _OFF_SUM, _KNOWN_SUM, _PLACE_SUM = range(-8, 0, 2)


class LabelledWalls(NamedTuple):
    """Walls to learn from."""

    features: FloatImage
    """(features, walls)."""
    is_real: Mask
    places: Array
    """Where each is in the training set, as one number, so that those near each other are held out together."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(values, axis=-1) for values in zip(*parts, strict=True)))


def label_walls(
    probability: FloatImage,
    cues: FloatImage,
    boundaries: Mask,
    known: Mask,
    places: Array | float = 0.0,
    guide: WallClassifier | None = None,
    scale: float = 1.0,
) -> LabelledWalls:
    """Merge a plane, and collect each wall that is rated on the way, if its truth is known.

    `cues` come from `find_cues`, and `places` is a plane that gives `LabelledWalls.places`. The walls go in
    the order of their strength, or of an earlier classifier's ratings if there is such a `guide`.
    """
    boundaries = boundaries & known
    on, near = (ndi.maximum_filter(boundaries, 2 * reach + 1) for reach in (_ON, _OFF))
    truth = np.array(np.broadcast_arrays(on, known & ~near, known, places), np.float32)
    basins, graph = find_graph(probability, None, None, np.ones(2), scale)
    fragments = find_fragments(basins, graph, probability, np.concatenate([cues, truth]), np.ones(2) / scale)[1]
    overlap, found = _overlap(basins, known & ~ndi.binary_dilation(boundaries)), []

    def collect(statistics: Statistics, walls: Array) -> Array:
        is_real, is_settled = _verdicts(statistics, walls, _cells_of(statistics, overlap))
        without_truth = {name: getattr(statistics, name)[:, :_ON_SUM].copy() for name in ("regions", "walls")}
        features = wall_features(statistics._replace(**without_truth), walls)
        place = statistics.walls[walls, _PLACE_SUM] / statistics.walls[walls, AMOUNT]
        found.append(LabelledWalls(features[:, is_settled], is_real[is_settled], place[is_settled]))
        return (guide.probability(features) if guide else features[0]).astype(float)

    merge_in_rounds(fragments, collect, graph.apart, _UP_TO)
    return LabelledWalls.join(found)


def _verdicts(statistics: Statistics, walls: Array, cells: Array) -> tuple[Mask, Mask]:
    """Whether each wall is real, and whether that is known.

    Between regions that are mostly annotated, a wall is real if they lie in different cells. Elsewhere it is settled
    only by the annotation that it runs through.
    """
    extent, on, off = statistics.walls[walls][:, [AMOUNT, _ON_SUM, _OFF_SUM]].T
    is_drawn = (on >= np.clip(_MOST * extent, _LEAST_ON, _AMPLY_ON)) & (on > 2 * off)
    is_crossed = (off >= _LEAST_OFF) & (on == 0)

    sides = statistics.sides[walls].T
    sizes, (one, other) = statistics.regions[sides, AMOUNT], cells[sides]
    is_annotated = (statistics.regions[sides, _KNOWN_SUM] > sizes / 2).all(axis=0)
    # One cell on both sides of a long, drawn wall is an outline with a gap, or an open curve.
    is_leak = is_drawn & (on > _AMPLY_ON) & (sizes > _THICK * extent).all(axis=0)
    is_real = np.where(is_annotated, (one != other) | is_leak, is_drawn)
    return is_real, np.where(is_annotated, (one > 0) & (other > 0), is_drawn | is_crossed)


def _overlap(basins: Array, inside: Mask) -> sparse.coo_array:
    """The pixels that each basin has in each cell. The cells are the pieces of `inside`, numbered from 1."""
    inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    cells = np.zeros(inside.shape, np.int32)
    cells[inner] = ndi.label(inside[inner])[0]
    pairs = basins[cells > 0], cells[cells > 0]
    overlap = sparse.coo_array((np.ones(len(pairs[0])), pairs), (basins.max() + 1, cells.max() + 1))
    overlap.sum_duplicates()
    return overlap


def _cells_of(statistics: Statistics, overlap: sparse.coo_array) -> Array:
    """The cell that each region lies in, or 0."""
    count, width = len(statistics.regions), overlap.shape[1]
    keys = statistics.members[overlap.row].astype(np.int64) * width + overlap.col
    pairs, group = np.unique(keys, return_inverse=True)
    pixels, (regions, cells) = np.bincount(group, overlap.data), np.divmod(pairs, width)
    is_most = (pixels > _PURITY * np.bincount(regions, pixels, count)[regions]) & (pixels >= _LEAST_CELL_PIXELS)
    return np.bincount(regions[is_most], cells[is_most], count)
