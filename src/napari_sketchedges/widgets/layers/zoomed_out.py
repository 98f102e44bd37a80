"""Keeping lines of one pixel visible when the view is zoomed out.

napari then draws only every few pixels of a Labels layer, which leaves specks of a thin line. Thickening the layer
would change what is painted on and saved, so a second layer is laid over it, in which each pixel stands for a block.
"""

from math import ceil
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from superqt.utils import QSignalDebouncer

from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ...core.tiling import overlap, shape_of, with_halo, within
from . import result_layers
from .transforms import place

LINES = {"edges", "thin edges", "preview", "matches"}
ROLE = "zoomed out"
PAUSE_MS = 60
MARGIN = 0.25
"""The share of the view that is drawn beyond each side, so that a pan shows no specks before the next redraw."""


class ZoomedOutLines:
    """Draws the topmost visible layer of lines, for the part that is in view."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._overlay: Labels | None = None
        self.busy = False
        self._pause = QSignalDebouncer()
        self._pause.setTimeout(PAUSE_MS)
        self._pause.triggered.connect(self.redraw)
        camera, layers, dims = viewer.scene.camera.events, viewer.layers.events, viewer.dims.events
        for event in (camera.zoom, camera.center, dims.point, dims.ndisplay, dims.order, layers.removed):
            event.connect(self._schedule)
        layers.inserted.connect(self._watch)

    def redraw(self) -> None:
        self.busy = False
        layers = self._viewer.layers
        lines = next((each for each in reversed(layers) if each.visible and result_layers.role_of(each) in LINES), None)
        if self._overlay not in layers:
            self._overlay = None
        if lines is not None and (blocks := self._blocks(lines)):
            self._show(lines, *blocks)
        elif self._overlay is not None and not any(result_layers.role_of(each) in LINES for each in layers):
            result_layers.remove(self._viewer, self._overlay)
        elif self._overlay is not None:
            self._overlay.visible = False

    def _watch(self, event: Any) -> None:
        if result_layers.role_of(layer := event.value) in LINES:
            for name in ("visible", "data", "paint", "opacity", "colormap", "scale", "translate", "affine"):
                getattr(layer.events, name).connect(self._schedule)
            self._schedule()

    def _schedule(self) -> None:
        # The pause is not begun anew, so that a long zoom or a playing movie is redrawn all along.
        if not self.busy:
            self.busy = True
            self._pause.throttle()

    def _blocks(self, lines: Labels) -> tuple[Array, Array, int] | None:
        """The largest label in each block, the pixel at which the blocks start, and their side."""
        viewer, result = self._viewer, result_layers.result_of(lines)
        assert result is not None
        frame = result.frame
        if frame.axes[-2:] != [frame.layer.ndim - 2, frame.layer.ndim - 1]:
            return None  # napari would line a layer of two axes up with others.
        try:
            visible = frame.visible(viewer)
        except SketchEdgesError:
            return None
        side = ceil(1 / frame.on_screen(viewer) - 1e-6)
        planes = frame.uncropped().shown_plane(viewer)[:-2]
        if side < 2 or planes != visible[:-2]:
            return None
        # Of a pyramid, only the level that napari reads is used, and no more of it, since the finest detects on demand.
        level = lines.data_level if lines.multiscale else 0
        coarser = 2**level
        side, margin = ceil(side / coarser), 0 if lines.multiscale else int(MARGIN * max(shape_of(visible)))
        own = within(overlap(visible, frame.window) or visible, frame.window)
        spans = tuple(slice(span.start // coarser, ceil(span.stop / coarser)) for span in own[-2:])
        data = lines.data[level] if lines.multiscale else lines.data
        if lines.multiscale and not (spans := overlap(spans, _loaded(lines)) or ()):
            return None
        spans = with_halo(spans, margin, data.shape[-2:], side)
        key = [span.start for span in own[:-2]]
        if frame.channel_axis:
            key.insert(frame.channel_axis, 0)
        corner = np.array([span.start for span in spans]) * coarser
        return _block_maxima(np.asarray(data[(*key, *spans)]), side), corner, side * coarser

    def _show(self, lines: Labels, blocks: Array, corner: Array, side: int) -> None:
        result = result_layers.result_of(lines)
        assert result is not None
        start = result.frame.origin
        start[-2:] += corner
        window = tuple(slice(at, at + 1) for at in start.tolist())
        transform = result.frame.cropped(window).placement(2, block=side)
        if self._overlay is None:
            self._overlay = Labels(blocks, name="edges, zoomed out", colormap=lines.colormap, **transform)
            result_layers.register(self._overlay, result_layers.Result(self, ROLE, result.frame))
            result_layers.add_quietly(self._viewer, self._overlay)
        else:
            self._overlay.data = blocks
            place(self._overlay, transform)
        overlay = self._overlay
        if not np.array_equal(overlay.colormap.colors, lines.colormap.colors):
            overlay.colormap = lines.colormap
        overlay.opacity, overlay.visible, overlay.editable = lines.opacity, True, False


def _loaded(layer: Labels) -> tuple[slice, ...]:
    return tuple(slice(int(low), int(high) + 1) for low, high in layer.corner_pixels.T[-2:])


def _block_maxima(values: Array, side: int) -> Array:
    for _ in range(2):
        padded = np.pad(values, ((0, -len(values) % side), (0, 0)))
        values = padded.reshape(-1, side, padded.shape[1]).max(axis=1).T
    return np.ascontiguousarray(values)
