"""Saving regions as outlines, with their holes and their measurements."""

from collections.abc import Iterator, Sequence
from math import isfinite
from pathlib import Path

import numpy as np

from ..core.arrays import Array, Table, Window
from ..core.atomic import atomic_path
from ..core.image.measuring import with_units
from ..regions.polygons import region_polygons
from .geojson import write_region_features
from .imagej_rois import write_region_rois
from .outlines import Outline, place_of

WRITERS = {".zip": write_region_rois, ".geojson": write_region_features}


def write_outlines(
    path: Path,
    labels: Array,
    table: Table,
    window: Window,
    shape: Sequence[int],
    axes: str,
    depth: int | None,
    unit: str,
) -> None:
    """Write the regions of a `window` of an image, for ImageJ or for QuPath as the suffix asks.

    A volume, whose axis of `depth` is given, has an outline in each of its slices, with the measurements of the whole.
    """
    planes = [name for name in table if name.startswith("plane")]
    numbers = {
        name: column.astype(float).tolist()
        for name, column in table.items()
        if column.dtype != object and name not in planes
    }
    keys = zip(*(table[name].tolist() for name in (*planes, "label")), strict=True)
    rows = dict(zip(keys, zip(*numbers.values(), strict=True), strict=True))
    names, origin = list(with_units(numbers, unit)), np.array([span.start for span in window])

    def outlines() -> Iterator[Outline]:
        for at in np.ndindex(labels.shape[:-2]):
            plane = tuple((origin[:-2] + at).astype(int).tolist())
            block = tuple(index for axis, index in enumerate(plane) if axis != depth)
            for label, polygons in region_polygons(labels[at]).items():
                values = {name: v for name, v in zip(names, rows[*block, label], strict=True) if isfinite(v)}
                moved = [[ring + origin[-2:] for ring in polygon] for polygon in polygons]
                yield Outline(label, moved, plane, place_of(plane, shape, axes), values)

    with atomic_path(path) as scratch:
        WRITERS[path.suffix.lower()](scratch, outlines())
