"""Opening a saved analysis in napari."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QFileDialog, QMessageBox

from ...analysis import ImageNeeded
from ...analysis.autosave import Unsaved
from ...analysis.file import SUFFIX, Opened, open_analysis
from ...analysis.inputs import Inputs
from ...analysis.source import image_digest
from ...analysis.training import with_channels
from ...io.images import ImageFile
from ..layers.notes import KEY
from ..layers.sources import image_source, is_picture
from ..workspace.workspace import PendingAnalysis, Workspace
from .readers import LayerData, image_layers, ticks

PLUGIN, DOCK = "napari-sketchedges", "All steps"


def get_reader(path: str | Sequence[str]) -> Callable[[Any], list] | None:
    """napari's hook."""
    return _read if isinstance(path, str) and Path(path).suffix.lower() == SUFFIX else None


def _read(path: str) -> list[LayerData]:
    viewer = napari.current_viewer()
    layers = analysis_layers(opened_with_image(lambda image: open_analysis(path, image), viewer))
    if viewer is not None and not Workspace.of(viewer).has_docks:
        viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    return layers


def opened_with_image(open_it: Callable[[Any], Opened], viewer: Any) -> Opened:
    """Open an analysis. If its image is not where it was, look among the open layers, and then ask."""
    try:
        return open_it(None)
    except ImageNeeded as needed:
        if viewer is None or (image := _among_layers(viewer, needed.digest) or ask_for_image(needed)) is None:
            raise
    return open_it(image)


def ask_for_image(needed: ImageNeeded) -> Path | None:
    box = QMessageBox(QMessageBox.Icon.Question, "The image is needed", "", QMessageBox.StandardButton.Cancel)
    box.setTextFormat(box.textFormat().PlainText)
    box.setText(str(needed))
    find = box.addButton("Find the image…", QMessageBox.ButtonRole.AcceptRole)
    go_on = box.addButton("Use the changed image", QMessageBox.ButtonRole.ActionRole) if needed.changed else find
    box.exec()
    if box.clickedButton() is not find:
        return needed.changed if box.clickedButton() is go_on else None
    path = Path(QFileDialog.getOpenFileName(None, "Find the image")[0])
    # A Zarr store is a folder, which is chosen by any file in it.
    return next((folder for folder in path.parents if folder.suffix == ".zarr"), path) if path.name else None


def analysis_layers(opened: Opened, unsaved: Unsaved | None = None) -> list[LayerData]:
    """Return the image's layers. One of them carries the analysis, and the workspace adds the rest."""
    inputs = opened.results.inputs
    image, calibration = inputs.image, inputs.calibration
    file = ImageFile([image.data], with_channels(calibration.geometry, image))
    # An analysis of one channel's layer has that layer's name, whose number the other channels must not repeat.
    name = (inputs.name or "image").removesuffix(f" [{image.channels[0]}]")
    layers = image_layers(file, name, calibration.placement or None)
    first = image.channels[0] if len(layers) > 1 else 0
    for index, (_, attributes, _) in enumerate(layers):
        about = attributes.setdefault("metadata", {}).setdefault(KEY, {})
        about["pending"] = PendingAnalysis(opened, unsaved) if index == first else True
        if calibration.placement is None and calibration.cosines:
            attributes["affine"] = _shear(inputs)
    _, attributes, _ = layers[first]
    attributes["name"] = inputs.name or attributes["name"]
    if len(layers) > 1 or image.chosen_channels:
        attributes["metadata"][KEY]["channels"] = ticks(layers, image.channels)
    return layers


def _shear(inputs: Inputs) -> np.ndarray:
    directions = np.linalg.cholesky(np.array(inputs.calibration.cosines)).T
    affine = np.eye(len(inputs.image.shape) + 1)
    affine[-len(directions) - 1 : -1, -len(directions) - 1 : -1] = directions
    return affine


def _among_layers(viewer: Any, digest: str) -> Any:
    viewer = Workspace.of(viewer).viewer
    images = (image_source(viewer, layer).planes for layer in viewer.layers if is_picture(layer))
    return next((image for image in images if image_digest(image) == digest), None)
