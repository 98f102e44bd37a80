"""The grain size number G of ASTM E112, by counting grains and by their intercepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage as ndi
from scipy.special import stdtrit
from skimage.measure import label

from ..core.arrays import Array, ImageLike, Mask, Table
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing
from ..core.image.planes import as_array
from ..regions.filtering import cut_by_border
from .fields import Field, fields_of, joined, mean_by, ratio
from .gaps import without_lines
from .numbering import Numbered, runs
from .outlines import Outlines

SPECK_SHARE = 0.05
"""Of a typical grain's area. A smaller piece that lies apart from the rest of its label is stray pixels."""
JUNCTION_RADIUS = 5
"""Pixels."""
CUT_SHARE = 0.42
"""Where a grain boundary ends, a cut takes half of the surroundings, and a missing grain a third on average."""


@dataclass(frozen=True, eq=False)
class GrainSize:
    """The grain size of one field, or of several fields of one specimen.

    Attributes
    ----------
    planimetric, intercept : float
        G from the grains in each mm², and from the mean intercept. NaN if there are no grains, or no boundaries.
    mean_intercept : float
        In µm.
    count : float
        The grains. One that is cut counts a half, and one in a corner a quarter.
    fields : int
        Those that hold grains.
    planimetric_interval, intercept_interval : (float, float) or None
        The 95% confidence interval of G, from the spread between the fields. One field has none.
    table : dict of columns
        A row for each field: `grain_count`, `field_area_mm2`, `mean_intercept_um`, `G_planimetric` and `G_intercept`.
    """

    planimetric: float
    intercept: float
    mean_intercept: float
    count: float
    fields: int
    planimetric_interval: tuple[float, float] | None
    intercept_interval: tuple[float, float] | None
    table: Table

    @classmethod
    def of(cls, table: Table) -> Self:
        """Pool the fields of a table. As the standard asks, their measurements are averaged, and never their G."""
        counts, areas, lengths = (table[name] for name in ("grain_count", "field_area_mm2", "mean_intercept_um"))
        density, densities = _mean_and_interval(ratio(counts, areas))
        length, extremes = _mean_and_interval(lengths)
        return cls(
            planimetric=float(_g_of_density(density)),
            intercept=float(_g_of_intercept(length)),
            mean_intercept=length,
            count=float(np.nansum(counts)),
            fields=int(np.count_nonzero(counts > 0)),
            planimetric_interval=None if densities is None else tuple(_g_of_density(densities).tolist()),
            intercept_interval=None if extremes is None else tuple(_g_of_intercept(extremes[::-1]).tolist()),
            table=table,
        )

    def __str__(self) -> str:
        if not self.fields:
            return "There are no grains."
        planimetric, intercept = (
            f"{value:.2f}" + (f" (95%: {interval[0]:.2f} to {interval[1]:.2f})" if interval else "")
            for value, interval in (
                (self.planimetric, self.planimetric_interval),
                (self.intercept, self.intercept_interval),
            )
        )
        text = f"G {planimetric} by a count of {self.count:,.10g} grains" + f" in {self.fields} fields" * (
            self.fields > 1
        )
        if np.isnan(self.intercept):
            return f"{text}."
        return f"{text}, and {intercept} by a mean intercept of {self.mean_intercept:.3g} µm."


def grain_size(
    labels: ImageLike | Sequence[ImageLike],
    spacing: Spacing | float = None,
    *,
    mask: ImageLike | None = None,
    gap: int | None = None,
) -> GrainSize:
    """Find the grain size number of ASTM E112, by the planimetric and by the intercept method.

    Parameters
    ----------
    labels : array of whole numbers, or a list of them
        Grains that touch, or that lines of 0 part. Each plane of a stack, and each item of a list, is a field. Wider
        areas of 0 are not part of the field: a data bar, a pore or another phase.
    spacing : float, sequence of float or square matrix
        The size of a pixel in µm. There is no G without it.
    mask, gap
        As for `measure_regions`.

    Returns
    -------
    GrainSize

    Notes
    -----
    The count is Jeffries's. The mean intercept is what test lines would give if they were laid everywhere and in every
    direction: π times the grains' area over the length of their outlines, less those that are mere cuts.

    References
    ----------
    ASTM E112, "Standard Test Methods for Determining Average Grain Size".

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> grains = np.arange(1, 122).reshape(11, 11).repeat(20, 0).repeat(20, 1)[10:-10, 10:-10]
    >>> size = se.grain_size(grains, spacing=(0.4, 0.4))
    >>> size.count, round(size.planimetric, 1), round(size.intercept, 1)
    (100.0, 11.0, 11.3)
    """
    if spacing is None:
        raise SketchEdgesError("A grain size needs the size of a pixel, but there is none. Give spacing, in µm.")
    is_list = isinstance(labels, list | tuple) and len(labels) > 0 and np.ndim(labels[0]) > 1
    tables = []
    for data in (as_array(each, "Labels") for each in (labels if is_list else [labels])):
        for field in fields_of(data.shape, spacing=spacing, mask=mask):
            table = _measure(Numbered.of(data[field.at], field.kept), field, gap)
            tables.append(table if is_list else field.placed(table, after=0))
    return GrainSize.of(joined(tables))


def _measure(grains: Numbered, field: Field, gap: int | None) -> Table:
    if gap != 0 and grains.is_black_and_white:
        raise SketchEdgesError(
            "A grain size needs a label for each grain, but this image is black and white. "
            "Number the grains first, as with scipy.ndimage.label."
        )
    index = without_lines(grains.index, field.kept, gap)
    area = np.count_nonzero(index) * field.pixel_extent
    outlines = Outlines.of(index)
    if (kept := _uncut(index, outlines, field.kept)) is not None:
        outlines = Outlines.of(np.where(kept, index, -1))
    outlines = outlines.between(0)
    # A boundary between two grains ends an intercept of each.
    perimeters = outlines.lengths(field.basis) @ np.count_nonzero(outlines.sides, axis=0)
    count, area_mm2, length = np.array([[_count(index, kept)], [area / 1e6], [ratio(np.pi * area, perimeters)]])
    return {
        "grain_count": count,
        "field_area_mm2": area_mm2,
        "mean_intercept_um": length,
        "G_planimetric": _g_of_density(ratio(count, area_mm2)),
        "G_intercept": _g_of_intercept(length),
    }


def _uncut(index: Array, outlines: Outlines, kept: Mask | None) -> Mask | None:
    """False in the mask, and in each area of 0 that cuts through grains as a mask does. None if there is neither.

    Labels do not say why they are 0. But a grain boundary meets a cut in a T, and a missing grain or a particle in a Y.
    """
    is_empty = index == 0 if kept is None else (index == 0) & kept
    if not is_empty.any():
        return kept
    areas, count = ndi.label(is_empty)
    walls = outlines.between(1).corners
    ends = walls.points[np.concatenate([walls.firsts, walls.lasts])]
    around = np.argwhere(np.ones((2 * JUNCTION_RADIUS,) * 2)) - JUNCTION_RADIUS
    distances = np.hypot(*(around + 0.5).T)

    def areas_near(points: Array, radius: float) -> Array:
        places = (points[:, None] + around[distances < radius]).clip(0, np.subtract(index.shape, 1))
        return areas[places[..., 0], places[..., 1]]

    met = areas_near(ends, 1).max(axis=1)
    ends, met = ends[met > 0], met[met > 0]
    shares = (areas_near(ends, JUNCTION_RADIUS) == met[:, None]).mean(axis=1)
    if not (is_cut := mean_by(met, shares, count + 1) > CUT_SHARE).any():
        return kept
    return ~is_cut[areas] if kept is None else ~is_cut[areas] & kept


def _count(index: Array, kept: Mask | None) -> float:
    """Whole grains, half of those that are cut, and a quarter for each corner of a rectangular field."""
    if not index.any():
        return 0.0
    pieces, is_grain = _pieces(index)
    box = pieces if kept is None else pieces[kept.any(axis=1)][:, kept.any(axis=0)]
    corners = np.bincount(box[[0, 0, -1, -1], [0, -1, 0, -1]], minlength=len(is_grain))
    shares = np.where(corners, corners / 4, np.where(cut_by_border(pieces, len(is_grain), 2, kept), 0.5, 1))
    return float(shares[is_grain].sum())


def _pieces(index: Array) -> tuple[Array, Mask]:
    """Number the connected pieces, and tell which are grains. A file of 8 bits has to give many grains one label."""
    pieces = label(index)
    starts, lengths = runs(pieces)
    numbers = pieces.take(starts)
    areas = np.bincount(numbers, lengths * (numbers > 0))
    owners, largest = np.zeros(len(areas), int), np.zeros(index.max() + 1)
    owners[numbers] = index.take(starts)
    np.maximum.at(largest, owners, areas)
    typical = areas @ areas / areas.sum()  # Weighted by area, so that no number of specks can lower it.
    return pieces, (areas > 0) & (areas >= np.minimum(largest[owners], SPECK_SHARE * typical))


def _mean_and_interval(values: Array) -> tuple[float, Array | None]:
    """Student's interval of the mean of the finite values. It cannot reach below 0."""
    values = values[np.isfinite(values)]
    mean = float(ratio(values.sum(), len(values)))
    if len(values) < 2:
        return mean, None
    half = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return mean, np.array([max(mean - half, 0), mean + half])


@np.errstate(divide="ignore")
def _g_of_density(grains_per_mm2: Array | float) -> Array:
    """By definition, G = 1 has one grain in each square inch at 100×, and each step doubles them."""
    return 1 + np.log2(np.multiply(grains_per_mm2, 0.254**2))


@np.errstate(divide="ignore")
def _g_of_intercept(micrometres: Array | float) -> Array:
    """By definition, G = 0 has a mean intercept of 32 mm at 100×."""
    return -2 * np.log2(np.divide(micrometres, 320))
