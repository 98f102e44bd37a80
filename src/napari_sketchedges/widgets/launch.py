"""Opening napari with the plugin's dock."""

import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication

from ..analysis import ImageNeeded
from ..analysis.archive import is_analysis_file
from ..analysis.file import open_analysis
from ..io.images import find_images, read_image
from .hooks.analyses import DOCK, PLUGIN, analysis_layers
from .hooks.readers import add_layers, get_reader, image_layers
from .workspace.jobs import reporting

LEAST_WINDOW = QSize(1366, 720)


def view(paths: Sequence[str | Path] = ()) -> None:
    """Show images, analyses, annotation folders and models in napari, or a sample image if there are none."""
    open_viewer(paths)
    napari.run()


def open_viewer(paths: Sequence[str | Path] = ()) -> tuple[napari.Viewer, Any]:
    """Return a new window and its dock. The files are read first, so that a bad one opens no window."""
    layers, needing_image = [], []
    for path in paths:
        try:
            layers += [layer for layer in _read(str(path)) if layer[0] is not None]
        except ImageNeeded:
            needing_image.append(path)
    viewer = napari.Viewer()
    # What exists by now lives as long as the process. Walking through it would stall the window at each collection.
    gc.freeze()
    add_layers(viewer, layers)
    if not layers and not needing_image:
        viewer.open_sample(PLUGIN, "coffee")
    _, workbench = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    _widen(workbench.native)
    # The canvas has its final size only once Qt has laid out the dock.
    QApplication.processEvents()
    dock = workbench.open("Detect")
    for path in needing_image:
        reporting(dock.status, partial(dock.bar.open, path))
    viewer.reset_view(layers=[layer for layer in viewer.layers if layer.visible] or None)
    return viewer, workbench


def _widen(dock: Any) -> None:
    """napari sizes its window without the dock, which on a laptop leaves the image a strip."""
    window = dock.window()
    if not window.isMaximized():
        window.resize(window.size().expandedTo(LEAST_WINDOW).boundedTo(window.screen().availableSize()))


def _read(path: str) -> list:
    if is_analysis_file(Path(path)):
        return analysis_layers(open_analysis(path))
    if reader := get_reader(path):
        return reader(path)
    return [layer for file in find_images([path]) for layer in image_layers(read_image(file, guess=True), file.stem)]
