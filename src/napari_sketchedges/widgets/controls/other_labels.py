"""Taking up saved labels, or another tool's, as the regions of an image."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Labels, Layer

from ...core.errors import SketchEdgesError
from ..layers import result_layers
from ..layers.notes import notes
from ..layers.sources import full_resolution
from ..workspace.view import View
from .panel import Panel
from .step import StepPanel


def is_foreign_labels(layer: Layer) -> bool:
    is_drawing = notes(layer).get("masks") or (notes(layer).get("annotates") and notes(layer)["kind"] != "regions")
    return isinstance(layer, Labels) and not result_layers.role_of(layer) and not is_drawing


def take_up(panel: StepPanel, layer: Layer) -> None:
    """Make a layer's labels the regions of the image that they lie on, or else an analysis of their own."""
    labels, view = np.array(full_resolution(layer)), panel.workspace.picture
    if view is None or not _take_onto(view, layer, labels):
        view = panel.workspace.view_of(layer, as_map=True)
        view.analysis.take_labels(labels)
    panel.workspace.select(view)
    layer.visible = False
    panel.run_on(view, "regions")


def add_volume_box(panel: Panel) -> CheckBox:
    """Labels do not say whether they are cells in 3D. The box shows only where there is a depth."""
    box = CheckBox(text="Volume: cells in 3D, not plane by plane", tooltip="The same setting as in Detect.")
    workspace = panel.workspace

    def show() -> None:
        view, is_volume = workspace.current, workspace.settings.detect.volume
        with box.changed.blocked():
            box.value = is_volume
        panel.show_row(box, is_volume or bool(view and view.analysis.inputs.calibration.has_depth))

    panel.add(box)
    panel.when(box.changed, lambda: workspace.adjust(replace(workspace.settings.detect, volume=box.value)))
    panel.mirror(show)
    return box


def _take_onto(view: View, layer: Layer, labels: np.ndarray) -> bool:
    """Labels of the image's shape are its own wherever they are shown. Those of a part go by their place.

    Others with larger or smaller pixels, such as those of a pyramid's coarser level, cannot be laid on it.
    """
    frame = view.frame
    if frame.channel_axis is not None and labels.ndim > len(frame.shape):
        labels = labels.max(axis=frame.channel_axis)
    first, last = frame.points_from(layer, np.array([np.zeros(layer.ndim), np.subtract(layer.level_shapes[0], 1)]))
    is_whole = labels.shape == frame.shape
    if not is_whole and tuple(np.rint(last - first) + 1) != labels.shape:
        return False
    view.collect()
    with suppress(SketchEdgesError):
        view.analysis.take_labels(labels, None if is_whole else np.rint(first).astype(int).tolist())
        return True
    return False
