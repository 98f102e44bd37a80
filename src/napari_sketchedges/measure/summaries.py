"""A few figures for each image, and the images whose figures stand out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Table

if TYPE_CHECKING:
    from .grains import GrainSize

Figures = dict[str, Any]

_SUMMED = ("area", "volume")
_NO_MEDIAN = ("label", "plane", "time", "centroid", "orientation", "touches_border", "neighbour_labels")
"""The starts of the names of columns that are no amounts."""

JUDGED = (
    *("region_count", "median_area", "median_volume"),
    *("contour_count", "crack_length", "crack_mean_width", "edge_share", "scale"),
)
CHOICES = ("unit", "polarity", "model")
FEWEST_IMAGES = 5
DEVIATIONS = 3.5
"""Iglewicz and Hoaglin's bound for a score made from the median deviation."""
LEAST_FACTOR = 1.5
"""In a very even batch, a figure that is nearer to the median than this is still no cause for a look."""
RARE_SHARE = 0.25


def region_figures(table: Table) -> Figures:
    """The count, the total size, and the median of each amount."""
    totals = {f"total_{name}": float(table[name].sum()) for name in _SUMMED if name in table}
    return {"region_count": len(table["label"])} | totals | _medians(table, "median_")


def wall_figures(table: Table) -> Figures:
    return {"wall_count": len(table["label_a"])} | _medians(table, "median_wall_")


def grain_figures(size: "GrainSize") -> Figures:
    """They are named as the columns of its table, so that images can be pooled as its fields are."""
    figures = {
        "G_planimetric": size.planimetric,
        "G_intercept": size.intercept,
        "mean_intercept_um": size.mean_intercept,
        "grain_count": size.count,
        "field_area_mm2": float(size.table["field_area_mm2"].sum()),
    }
    for name, interval in (("G_planimetric", size.planimetric_interval), ("G_intercept", size.intercept_interval)):
        figures |= {f"{name}_low": interval[0], f"{name}_high": interval[1]} if interval else {}
    return figures


def crack_figures(totals: Mapping[str, float]) -> Figures:
    return {f"crack_{name}": value for name, value in totals.items()}


def oddities(rows: Sequence[Figures]) -> list[list[str]]:
    """For each image, in what it stands out from the others. A figure that it lacks is None, or is not there."""
    found: list[list[str]] = [[] for _ in rows]
    for name in CHOICES:
        counts = Counter(row[name] for row in rows if row.get(name))
        for row, notes in zip(rows, found, strict=True):
            if row.get(name) and counts[row[name]] <= RARE_SHARE * counts.total():
                usual = counts.most_common(1)[0][0]
                notes += [f"{name} is {row[name]}, and mostly {usual}"] if counts[usual] > counts[row[name]] else []
    for name in JUDGED:
        for unit in {row.get("unit") for row in rows}:
            alike = [at for at, row in enumerate(rows) if row.get("unit") == unit and row.get(name) is not None]
            for at, note in zip(alike, _far_from_median([rows[at][name] for at in alike]), strict=True):
                found[at] += [f"{name} {note}"] if note else []
    return found


def _far_from_median(values: Sequence[float]) -> list[str]:
    """Sizes and counts differ by factors, so they are judged by their logarithms."""
    if not values:
        return []
    median, logs = float(np.median(values)), np.log([value for value in values if value > 0])
    if not median:  # Most have nothing, as on a sound road.
        return [f"is {value:.3g}, and mostly 0" * (value > 0) for value in values]
    spread = 1.4826 * np.median(np.abs(logs - np.log(median))) if len(values) >= FEWEST_IMAGES else np.inf
    bound = max(DEVIATIONS * spread, np.log(LEAST_FACTOR))
    return [
        "is 0" if not value else f"is {value / median:.2g}× the median" * bool(abs(np.log(value / median)) > bound)
        for value in values
    ]


def _medians(table: Table, prefix: str) -> Figures:
    amounts = {name: column[np.isfinite(column)] for name, column in table.items() if not name.startswith(_NO_MEDIAN)}
    return {prefix + name: float(np.median(column)) if len(column) else np.nan for name, column in amounts.items()}
