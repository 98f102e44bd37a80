"""Controls that choose a job's input: a layer, its channels, and the area to work on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, PushButton
from napari.components import ViewerModel
from napari.layers import Layer, Shapes
from psygnal import Signal
from qtpy.QtCore import QSignalBlocker
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QComboBox, QMenu

from ...core.errors import SketchEdgesError
from ...edges.model import Model
from ..layers import results, sources
from ..layers.frames import Frame
from ..layers.notes import layer_for, notes, remember, token
from .panel import Panel

WHOLE, PLANE, VIEW, RECTANGLE = AREAS = ("Whole image, all planes", "This plane", "Current view", "Drawn rectangle")


class Choice(ComboBox):
    """A list that its owner fills, and that long names do not widen."""

    def __init__(self, label: str, tooltip: str, choices: Any = ()) -> None:
        super().__init__(label=label, tooltip=tooltip)
        self.choices = choices
        self.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def reset_choices(self, *_: Any) -> None:
        """magicgui would empty the list whenever it is given a new parent."""

    def fill(self, choices: dict[Any, str], value: Any) -> None:
        """Refill without a signal. magicgui goes by the names, and so would lose a renamed layer."""
        with QSignalBlocker(self.native):
            self.native.clear()
            for data, name in choices.items():
                self.native.addItem(name, data)
            self.value = value


class LayerPicker:
    """Chooses one of the layers that it `accepts`. It moves by itself to a new or selected layer that it `prefers`."""

    changed = Signal()
    chosen = Signal()
    """The user, rather than the program, has chosen."""

    def __init__(
        self,
        panel: Panel,
        label: str,
        tooltip: str,
        missing: str,
        accepts: Callable[[Layer], bool],
        prefers: Callable[[Layer], bool] | None = None,
    ) -> None:
        self._panel, self._missing = panel, missing
        self._accepts, self._prefers = accepts, prefers or accepts
        self._layer: Layer | None = None
        self.box = Choice(label, tooltip)
        self.box.changed.connect(self._on_choice)
        layers = panel.viewer.layers
        for event in (layers.events.removed, layers.events.renamed, layers.events.reordered):
            event.connect(self._refresh)
        layers.events.inserted.connect(self._follow)
        layers.selection.events.active.connect(self._on_active)
        self._refresh()

    @property
    def layer(self) -> Any:
        return self._layer

    @layer.setter
    def layer(self, layer: Layer | None) -> None:
        previous, self._layer = self._layer, layer
        offered = {token(other): other.name for other in reversed(self._panel.viewer.layers) if self._accepts(other)}
        self.box.fill({"": "(none)", **offered}, "" if layer is None else token(layer))
        if layer is not previous:
            self.changed.emit()

    def offer(self, layer: Layer | None) -> None:
        """Move to a layer if it is preferred, unless that would stop a job."""
        if self._is_preferred(layer) and not self._panel.jobs.busy:
            self.layer = layer
        else:
            self._refresh()

    def require(self) -> Any:
        if self._layer is None:
            raise SketchEdgesError(self._missing)
        return self._layer

    def _on_choice(self, chosen: str) -> None:
        self.layer = layer_for(self._panel.viewer, chosen)
        self.chosen.emit()

    def _refresh(self) -> None:
        layers = self._panel.viewer.layers
        if self._layer is not None and self._layer in layers and self._accepts(self._layer):
            self.layer = self._layer
        else:
            self.layer = next(filter(self._is_preferred, [layers.selection.active, *reversed(layers)]), None)

    def _follow(self, event: Any) -> None:
        self.offer(event.value)

    def _on_active(self, event: Any) -> None:
        if not results.is_adding():
            self.offer(event.value)

    def _is_preferred(self, layer: Layer | None) -> bool:
        return (
            layer is not None and layer in self._panel.viewer.layers and self._accepts(layer) and self._prefers(layer)
        )


class ImagePicker:
    """Chooses an image and its channels. The choice stays with the layer, so that all docks agree."""

    changed = Signal()
    channels_changed = Signal()

    def __init__(self, panel: Panel, model: Callable[[], Model | None] = lambda: None) -> None:
        self._viewer, self._model = panel.viewer, model
        missing = "There is no image to work on. Open one (File ▸ Open, or File ▸ Open Sample), and choose it as Image."
        self.picker = LayerPicker(panel, "Image", "The layer to find boundaries in.", missing, sources.is_picture)
        self.channels = PushButton(tooltip="The channels to read: of this layer, or other layers of the same shape.")
        self.channels.native.setStyleSheet("QPushButton { text-align: left; padding-left: 10px; }")
        self.menu = QMenu(self.channels.native)
        self.channels.native.setMenu(self.menu)
        self.menu.aboutToShow.connect(self.refresh)
        self.menu.triggered.connect(self._on_tick)
        self.axis = Choice("Channel axis", "The axis of the layer that holds channels rather than planes.")
        self.axis.changed.connect(self._on_axis)
        panel.add(self.picker.box)
        panel.add_row(self.channels, label="Channels")
        panel.add(self.axis, advanced=True)
        self.picker.changed.connect(self._on_change)
        for event in (self._viewer.layers.events.inserted, self._viewer.layers.events.removed):
            event.connect(self.refresh)
        panel.revisited.connect(self.refresh)
        self.refresh()

    @property
    def layer(self) -> Any:
        return self.picker.layer

    def source(self) -> sources.Source:
        return sources.image_source(self._viewer, self.picker.require(), self._model())

    def choose_channels(self, channels: list[sources.Channel] | None) -> None:
        remember(self.layer, channels=channels)
        self._on_change()
        self.channels_changed.emit()

    def refresh(self) -> None:
        layer = self.layer
        offered = {} if layer is None else sources.offered_channels(self._viewer, layer)
        chosen = [] if layer is None else sources.chosen_channels(self._viewer, layer, self._model())
        self.menu.clear()
        for channel, name in offered.items():
            action = QAction(name.replace("&", "&&"), self.menu)
            self.menu.addAction(action)
            action.setCheckable(True)
            action.setChecked(channel in chosen)
            action.setData(channel)
        names = ", ".join(offered[channel] for channel in chosen)
        if layer is not None and chosen == [token(layer)]:
            names = "this layer alone"
        self.channels.text = names.replace("&", "&&") if 0 < len(names) <= 24 else f"{len(chosen)} of {len(offered)}"
        self.channels.enabled = len(offered) > 1 or len(chosen) < len(offered)
        has_axes = layer is not None and layer.ndim > 2 and not layer.rgb
        axes = {axis: f"{axis} (length {size})" for axis, size in enumerate(layer.data.shape)} if has_axes else {}
        axis = sources.channel_axis(layer) if has_axes else None
        self.axis.fill({-1: "none", **axes}, -1 if axis is None else axis)
        self.axis.enabled = has_axes

    def _on_tick(self) -> None:
        self.choose_channels([action.data() for action in self.menu.actions() if action.isChecked()])

    def _on_axis(self, axis: int) -> None:
        remember(self.layer, channel_axis=None if axis < 0 else axis)
        self.choose_channels(None)

    def _on_change(self) -> None:
        self.refresh()
        self.changed.emit()


def area_box() -> Choice:
    tooltip = "The part to work on. A rectangle is the selected, or else the last, shape of a Shapes layer."
    return Choice("Area", tooltip, AREAS)


def area_of(viewer: ViewerModel, frame: Frame, area: str) -> Frame:
    """Narrow a frame to one of `AREAS`."""
    if area == WHOLE:
        return frame
    if area == RECTANGLE:
        return frame.cropped(frame.box(viewer, _rectangle(viewer, frame), "The rectangle"))
    return frame.cropped(frame.shown_plane(viewer) if area == PLANE else frame.visible(viewer))


def _rectangle(viewer: ViewerModel, frame: Frame) -> np.ndarray:
    for layer in (viewer.layers.selection.active, *reversed(viewer.layers)):
        if isinstance(layer, Shapes) and not notes(layer).get("annotates"):
            drawn = [index for index, kind in enumerate(layer.shape_type) if kind == "rectangle"]
            if drawn:
                index = max(set(layer.selected_data).intersection(drawn) or drawn)
                return frame.points_from(layer, layer.data[index])
    raise SketchEdgesError("There is no rectangle to work in. Add a Shapes layer and draw one, or choose another Area.")
