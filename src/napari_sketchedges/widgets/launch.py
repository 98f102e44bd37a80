"""Opening napari with the plugin's dock."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QApplication

from ..io.images import find_images, read_image
from .hooks.readers import get_reader, image_layers

PLUGIN, DOCK = "napari-sketchedges", "All steps"


def view(paths: Sequence[str | Path] = ()) -> None:
    """Show images, annotation folders and models in napari, or a sample image if there are none."""
    open_viewer(paths)
    napari.run()


def open_viewer(paths: Sequence[str | Path] = ()) -> tuple[napari.Viewer, Any]:
    """Return a new window and its dock. The files are read first, so that a bad one opens no window."""
    layers = [layer for path in paths for layer in _read(str(path)) if layer[0] is not None]
    viewer = napari.Viewer()
    # What exists by now lives as long as the process. Walking through it would stall the window at each collection.
    gc.freeze()
    for data, attributes, kind in layers:
        getattr(viewer, f"add_{kind}")(data, **attributes)
    if not layers:
        viewer.open_sample(PLUGIN, "coffee")
    _, workbench = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    # The canvas has its final size only once Qt has laid out the dock.
    QApplication.processEvents()
    viewer.reset_view()
    return viewer, workbench


def _read(path: str) -> list:
    if reader := get_reader(path):
        return reader(path)
    return [layer for file in find_images([path]) for layer in image_layers(read_image(file, guess=True), file.stem)]
