"""Controls that choose a layer or an entry of a list."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import ComboBox
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox

from ...core.errors import SketchEdgesError
from ..layers import result_layers
from ..layers.notes import layer_for, token
from .panel import Panel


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
        box = self.native
        with QSignalBlocker(box):
            # An open list must not be rebuilt under the pointer for nothing.
            if [(box.itemData(row), box.itemText(row)) for row in range(box.count())] != list(choices.items()):
                box.clear()
                for data, name in choices.items():
                    box.addItem(name, data)
            box.setCurrentIndex(list(choices).index(value))


class LayerBox:
    """Lists the layers that it `accepts`. It holds no choice: it shows `get()`, and passes the user's to `choose`."""

    def __init__(
        self,
        panel: Panel,
        box: Choice,
        accepts: Callable[[Layer], bool],
        get: Callable[[], Layer | None],
        choose: Callable[[Any], str | None],
        nothing: str = "(none)",
    ) -> None:
        self._panel, self._accepts, self._get, self._choose, self._nothing = panel, accepts, get, choose, nothing
        self.box = box
        panel.when(box.changed, self._on_choice)
        events = panel.viewer.layers.events
        for event in (events.inserted, events.reordered):
            panel.listen(event, self.refresh)
        panel.mirror(self.refresh)

    @property
    def layer(self) -> Any:
        return self._get()

    @layer.setter
    def layer(self, layer: Layer | None) -> None:
        self._choose(layer)
        self.refresh()

    def refresh(self) -> None:
        chosen, layers = self._get(), reversed(self._panel.viewer.layers)
        offered = {token(layer): layer.name for layer in layers if layer is chosen or self._accepts(layer)}
        key = "" if chosen is None else token(chosen)
        self.box.fill({"": self._nothing, **offered}, key if key in offered else "")

    def _on_choice(self) -> str | None:
        try:
            return self._choose(layer_for(self._panel.viewer, self.box.value))
        finally:
            self.refresh()


class LayerPicker(LayerBox):
    """Holds a choice that is no part of an analysis. It moves to any new or selected layer that it `prefers`."""

    changed = Signal()

    def __init__(
        self,
        panel: Panel,
        box: Choice,
        missing: str,
        accepts: Callable[[Layer], bool],
        prefers: Callable[[Layer], bool],
    ) -> None:
        self._missing, self._prefers = missing, prefers
        self._layer: Layer | None = None
        super().__init__(panel, box, accepts, lambda: self._layer, self._hold)
        layers = panel.viewer.layers
        panel.listen(layers.events.inserted, self._on_inserted)
        panel.listen(layers.events.removed, self._on_removed)
        panel.listen(layers.selection.events.active, self._on_active)
        self._on_removed()

    def offer(self, layer: Layer | None) -> None:
        """Move to a layer if it is preferred, unless that would stop a job."""
        if self._is_preferred(layer) and not self._panel.jobs.busy:
            self.layer = layer

    def require(self) -> Any:
        if self._layer is None:
            raise SketchEdgesError(self._missing)
        return self._layer

    def _hold(self, layer: Layer | None) -> None:
        previous, self._layer = self._layer, layer
        if layer is not previous:
            self.changed.emit()

    def _on_inserted(self, event: Any) -> None:
        self.offer(event.value)

    def _on_removed(self) -> None:
        layers = self._panel.viewer.layers
        if self._layer not in layers:
            self.layer = next(filter(self._is_preferred, [layers.selection.active, *reversed(layers)]), None)

    def _on_active(self, event: Any) -> None:
        if not result_layers.is_adding():
            self.offer(event.value)

    def _is_preferred(self, layer: Layer | None) -> bool:
        is_there = layer is not None and layer in self._panel.viewer.layers
        return is_there and self._accepts(layer) and self._prefers(layer)
