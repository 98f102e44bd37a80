"""Carrying the open image's channels, pixel size and mask over to every file of a batch."""

from typing import Any

from magicgui.widgets import CheckBox

from ...core.image.measuring import pixel_size
from ..layers.notes import notes
from .panel import Panel


class SameAsImage:
    """What was set for the open image is ticked. What its file said is not, since each file speaks for itself."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._workspace = panel, panel.workspace
        self.channels = CheckBox(tooltip="Read these channels of every file.")
        self.pixel_size = CheckBox(tooltip="Use this pixel size for every file, in place of what it says.")
        self.mask = CheckBox(tooltip="Leave the same area out of every file.")
        self._offered: dict[CheckBox, Any] = {}
        """What each box last stood for. Until that changes, it stays as the user leaves it."""
        panel.add(self.channels, self.pixel_size, self.mask)
        panel.mirror(self._refresh)

    def options(self) -> dict[str, Any]:
        """The keywords for `run_batch`."""
        if (view := self._workspace.picture) is None:
            return {}
        inputs = view.settled().inputs
        options: dict[str, Any] = {}
        if self.channels.value:
            options |= {"channels": inputs.image.chosen_channels, "channel_axis": view.frame.channel_axis}
        if self.pixel_size.value:
            calibration = inputs.calibration
            options |= {"spacing": pixel_size(calibration.spacing(calibration.has_depth), 2 + calibration.has_depth)}
            options |= {"unit": calibration.geometry.unit}
        return options | ({"mask": inputs.mask} if self.mask.value else {})

    def _refresh(self) -> None:
        view = self._workspace.picture
        offers: dict[CheckBox, tuple[Any, str, bool]] = {}
        if view is not None:
            work, layer = view.analysis, view.drawn.mask_layer
            if channels := work.inputs.image.chosen_channels:
                offers[self.channels] = channels, f"Channel {', '.join(map(str, channels))}", True
            if work.unit:
                text = f"Pixel size {work.spacing[-1]:.4g} {work.unit}"
                offers[self.pixel_size] = (work.spacing, work.unit), text, work.inputs.calibration.by_hand
            if work.mask is not None:
                offers[self.mask] = work.mask, "The mask", layer is None or not notes(layer).get("is_from_file")
        for box in (self.channels, self.pixel_size, self.mask):
            value, text, is_ticked = offers.get(box, (None, "", False))
            if self._offered.get(box) != (value, is_ticked):
                self._offered[box], box.value = (value, is_ticked), is_ticked
            box.text = f"{text}, as in the open image"
            self._panel.show_row(box, box in offers)
