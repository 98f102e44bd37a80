"""Measuring, as the inputs of an analysis call for it. Positions are those in the whole image, whatever the area."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import measure
from ..core.arrays import Array, FloatImage, Mask, Table
from ..core.errors import SketchEdgesError
from ..core.polylines import Polyline
from ..core.tiling import shape_of
from ..edges.detection.channels import choose_channels
from ..io.geometry import LENGTHS, MICRON
from ..measure.fields import inserted
from .edits import TakeLabels
from .inputs import Inputs
from .stages import depth_last


def has_own_labels(inputs: Inputs) -> bool:
    """Whether the regions come from the edges, and were not taken up."""
    return not inputs.edits(TakeLabels)


def region_table(inputs: Inputs, labels: Array, kept: Mask | None) -> Table:
    return _timed(inputs, measure.measure_regions(**_arguments(inputs, labels, kept)), inputs.settings.detect.volume)


def walls(inputs: Inputs, labels: Array, kept: Mask | None, probability: FloatImage | None) -> "measure.Walls":
    strengths = None if probability is None else depth_last(inputs, probability)
    found = measure.measure_walls(**_arguments(inputs, labels, kept), probability=strengths)
    return replace(found, table=_timed(inputs, found.table, inputs.settings.detect.volume))


def has_pixel_size(inputs: Inputs) -> bool:
    return inputs.calibration.geometry.unit in LENGTHS


def require_pixel_size(inputs: Inputs) -> None:
    if not has_pixel_size(inputs):
        raise SketchEdgesError(
            "A grain size needs the size of a pixel, but this image has none. "
            "Set the pixel size, or measure its scale bar."
        )


def grain_size(inputs: Inputs, labels: Array, kept: Mask | None) -> "measure.GrainSize":
    """Each plane is a field, even in a volume, since the standard is for sections."""
    microns = LENGTHS[inputs.calibration.geometry.unit][0] / LENGTHS[MICRON][0]
    size = measure.grain_size(labels, inputs.calibration.spacing() * microns, mask=kept, gap=_gap(inputs))
    spans = zip(_plane_names(size.table), inputs.window, strict=False)
    planes = {name: size.table[name] + span.start for name, span in spans}
    return replace(size, table=_timed(inputs, size.table | planes))


def lines(inputs: Inputs, contours: Sequence[Polyline], kept: Mask | None) -> "measure.Lines":
    """The widths are measured in the channels that the lines were found in."""
    image = choose_channels(inputs.image, inputs.model, None, None) if inputs.model else inputs.image
    found = measure.measure_lines(
        [contour.moved(-inputs.origin) for contour in contours],
        _channels(inputs, image.channels),
        channel_axis=0,
        shape=shape_of(inputs.window),
        spacing=inputs.calibration.spacing(),
        origin=inputs.origin.tolist(),
        mask=kept,
    )
    return replace(found, table=_timed(inputs, found.table))


def _arguments(inputs: Inputs, labels: Array, kept: Mask | None) -> dict[str, Any]:
    """Those that `measure_regions` and `measure_walls` share, with a volume's depth just before its rows."""
    volume, image = inputs.settings.detect.volume, inputs.image
    count = 1 if image.channel_axis is None else image.data.shape[image.channel_axis]
    channels = _channels(inputs, [channel for channel in range(count) if channel != image.alpha])
    if volume and channels is not None:
        channels = np.moveaxis(channels, 1 + inputs.calibration.depth_axis, -3)
    return {
        "labels": depth_last(inputs, labels),
        "image": channels,
        "channel_axis": 0,
        "spacing": inputs.calibration.spacing(volume),
        "volume": volume,
        "origin": [inputs.window[axis].start for axis in _axis_order(inputs, volume)],
        "mask": None if kept is None else depth_last(inputs, kept),
        "gap": _gap(inputs),
    }


def _channels(inputs: Inputs, chosen: Sequence[int]) -> Array | None:
    """The area with its channels first, or None if the image is an edge map."""
    if inputs.model is None:
        return None
    image, key = inputs.image, list(inputs.window)
    if image.channel_axis is None:
        return np.asarray(image.data[inputs.window])[None]
    key.insert(image.channel_axis, slice(min(chosen), max(chosen) + 1))
    block = np.moveaxis(np.asarray(image.data[tuple(key)]), image.channel_axis, 0)
    return block if len(block) == len(chosen) else block[np.subtract(chosen, min(chosen))]


def _axis_order(inputs: Inputs, volume: bool) -> list[int]:
    order = list(range(len(inputs.window)))
    if volume:
        order.insert(len(order) - 3, order.pop(inputs.calibration.depth_axis))
    return order


def _plane_names(table: Table) -> list[str]:
    return [name for name in table if name.startswith("plane")]


def _timed(inputs: Inputs, table: Table, volume: bool = False) -> Table:
    """Add the `time` in seconds after the planes, if the file gives the interval between its frames."""
    geometry, planes = inputs.calibration.geometry, _plane_names(table)
    if "T" not in geometry.axes or "T" not in geometry.sizes:
        return table
    frames = table[planes[_axis_order(inputs, volume).index(geometry.axes.index("T"))]]
    time = geometry.origin.get("T", 0) + frames * geometry.sizes["T"]
    return inserted(table, {"time": time}, after=list(table).index(planes[-1]) + 1)


def _gap(inputs: Inputs) -> int | None:
    """In our own labels 0 is never a wall."""
    return 0 if has_own_labels(inputs) else None
