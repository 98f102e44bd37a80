"""Choosing the image and its channels. The choice of channels stays with the layer."""

from typing import Any

from magicgui.widgets import PushButton
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QMenu

from ..layers import foreground, sources
from ..layers.notes import remember, token
from ..workspace.jobs import reporting
from .panel import Panel
from .pickers import Choice, LayerBox

LONGEST_CAPTION = 24


def image_box(panel: Panel) -> LayerBox:
    """The list of images. The one that is chosen comes into view."""
    workspace = panel.workspace

    def choose(layer: Any) -> None:
        view = None if layer is None else workspace.view_of(layer)
        if view is not None:
            foreground.bring_forward(panel.viewer, layer)
        workspace.select(view)

    box = Choice("Image", "The layer to find boundaries in.")
    return LayerBox(panel, box, sources.is_picture, lambda: workspace.picture and workspace.picture.layer, choose)


class ImagePicker:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._workspace, self._viewer = panel, panel.workspace, panel.viewer
        self.picker = image_box(panel)
        self.channels = PushButton(tooltip="The channels to read: of this layer, or other layers of the same shape.")
        self.channels.native.setStyleSheet("QPushButton { text-align: left; padding-left: 10px; }")
        self.menu = QMenu(self.channels.native)
        self.channels.native.setMenu(self.menu)
        self.menu.triggered.connect(lambda: reporting(panel.status, self._on_tick))
        self._ticks: tuple = ()
        self.axis = Choice("Channel axis", "The axis of the layer that holds channels rather than planes.")
        panel.when(self.axis.changed, self._on_axis)

        panel.add(self.picker.box)
        self._row = panel.add_row(self.channels, label="Channels")
        panel.add(self.axis, advanced=True)
        panel.listen(self._viewer.layers.events.inserted, self._refresh)
        panel.mirror(self._refresh)

    @property
    def layer(self) -> Any:
        return self.picker.layer

    def choose_channels(self, channels: list[sources.Channel] | None) -> None:
        view = self._workspace.require_picture()
        if channels == []:
            self._ticks = ()
            self._refresh()
            raise sources.none_ticked(view.layer)
        remember(view.layer, channels=channels)
        view.collect()
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        layer: Any = self.layer if self.layer in self._viewer.layers else None
        offered = {} if layer is None else sources.offered_channels(self._viewer, layer)
        chosen = [] if layer is None else sources.chosen_channels(self._viewer, layer, self._workspace.model)
        if self._ticks != (offered, chosen):
            self._ticks = offered, chosen
            self.menu.clear()
            for channel, name in offered.items():
                self.menu.addAction(action := QAction(name.replace("&", "&&"), self.menu))
                action.setCheckable(True)
                action.setChecked(channel in chosen)
                action.setData(channel)
        names = ", ".join(offered[channel] for channel in chosen)
        if layer is not None and chosen == [token(layer)]:
            names = "this layer alone"
        is_short = 0 < len(names) <= LONGEST_CAPTION
        self.channels.text = names.replace("&", "&&") if is_short else f"{len(chosen)} of {len(offered)}"
        self._panel.show_row(self._row, len(offered) > 1 or len(chosen) < len(offered))

        has_axes = layer is not None and layer.ndim > 2 and not layer.rgb
        axes = {axis: f"{axis} (length {size})" for axis, size in enumerate(layer.data.shape)} if has_axes else {}
        axis = sources.channel_axis(layer) if has_axes else None
        self.axis.fill({-1: "none", **axes}, -1 if axis is None else axis)
        self.axis.enabled = has_axes

    def _on_tick(self) -> None:
        self.choose_channels([action.data() for action in self.menu.actions() if action.isChecked()])

    def _on_axis(self) -> None:
        remember(self.layer, channel_axis=None if self.axis.value < 0 else self.axis.value)
        self.choose_channels(None)
