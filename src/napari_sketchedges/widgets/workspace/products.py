"""What the layers that show one result of an analysis have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from ...analysis.edits import Step
from ...analysis.results import Results
from ...core.arrays import Array, ImageLike
from ...core.progress import Progress
from ..layers import result_layers
from ..layers.frames import Frame
from .drawn import is_unfinished


class Owner(Protocol):
    """The view that a product belongs to."""

    viewer: ViewerModel
    frame: Frame

    def notice_change(self) -> None: ...
    def undo(self) -> bool: ...
    def redo(self) -> bool: ...


class Product(ABC):
    """Edges, contours or regions: drawn from the results, and read back as edits."""

    role: str
    """That of the layer that a person edits."""
    companions: tuple[str, ...] = ()
    """The roles of the hidden layers that come with it."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.shown: Results | None = None
        """The results that the layers show."""
        self.is_touched = False
        """The layer has reported a change that has not been read yet."""
        self._is_edited = False
        self._watched: Layer | None = None

    @property
    def layer(self) -> Any:
        return result_layers.layers_of(self._owner.viewer, self._owner).get(self.role)

    def is_current(self, results: Results) -> bool:
        # An edit that is undone at once leaves the inputs as they were, but not the layer.
        if self.shown is None or self._is_edited:
            return False
        return self.depends_on(self.shown) == self.depends_on(results)

    def show(self, results: Results, content: Any, anew: bool) -> None:
        """Draw the content. A companion that the user has deleted comes back only if the step is run `anew`."""
        self._draw(results, content, anew)
        self.shown, self._is_edited = results, False

    def take_edits(self) -> Step:
        """Return what the user has done to the layer since it was drawn or last read."""
        self.is_touched = False
        edits = () if self.shown is None or self.layer is None else self._read_edits(self.shown)
        self._is_edited |= bool(edits)
        return edits

    def measuring(self, results: Results) -> Callable[[Progress], Any] | None:
        """The job that makes the layer's features, if they were left until it was drawn."""
        return None

    def show_measurements(self, results: Results, table: Any) -> None:
        raise NotImplementedError

    @abstractmethod
    def depends_on(self, results: Results) -> tuple:
        """A value that changes whenever the layers must."""

    @abstractmethod
    def work(self, results: Results) -> Callable[[Progress], Any]:
        """Look at the viewer now, and return the job that makes the layers' content on another thread."""

    @abstractmethod
    def is_slow(self, results: Results) -> bool:
        """Whether that job is long enough to show its progress."""

    @abstractmethod
    def redraws(self, content: Any) -> bool:
        """Whether showing this would write over the layer. After an edit it usually holds the new result already."""

    @abstractmethod
    def _draw(self, results: Results, content: Any, anew: bool) -> None: ...

    @abstractmethod
    def _read_edits(self, shown: Results) -> Step: ...

    def let_go(self) -> None:
        """Stop listening to the layer, which has been deleted or handed over to the user."""
        if (layer := self._watched) is not None:
            for event in _edit_events(layer):
                event.disconnect(self._on_event)
            for name in ("undo", "redo"):
                vars(layer).pop(name, None)
            for key in ("Control-Z", "Control-Shift-Z"):
                layer.bind_key(key, None, overwrite=True)
        self._watched, self.shown, self.is_touched = None, None, False

    def _result(self, results: Results, role: str) -> result_layers.Result:
        return result_layers.Result(self._owner, role, self._owner.frame.cropped(results.inputs.window))

    def _wants(self, role: str, anew: bool) -> bool:
        return anew or role in result_layers.layers_of(self._owner.viewer, self._owner)

    def _watch(self, layer: Layer) -> None:
        self.is_touched = False
        if layer is self._watched:
            return
        self._watched, owner = layer, self._owner
        for event in _edit_events(layer):
            event.connect(self._on_event)
        # napari's history knows pixels of one result, and would paste them into the next. The analysis's knows edits.
        if isinstance(layer, Labels):
            vars(layer).update(undo=owner.undo, redo=owner.redo)
        else:
            layer.bind_key("Control-Z", lambda _: owner.undo(), overwrite=True)
            layer.bind_key("Control-Shift-Z", lambda _: owner.redo(), overwrite=True)

    def _on_event(self, event: Any) -> None:
        if not is_unfinished(event):
            self.is_touched = True
            self._owner.notice_change()


class PaintedProduct(Product):
    """A product whose layer is Labels. Its edits are the difference from a copy of what was drawn."""

    _drawn: Array | None = None

    @abstractmethod
    def _edits(self, before: Array, after: Array, origin: list[int], shape: tuple[int, ...]) -> Step: ...

    def _differs(self, labels: ImageLike) -> bool:
        return self._drawn is None or not isinstance(labels, np.ndarray) or not np.array_equal(self._drawn, labels)

    def _draw_labels(self, results: Results, labels: ImageLike, anew: bool, **style: Any) -> None:
        if anew or not self.shown or self.shown.inputs.window != results.inputs.window or self._differs(labels):
            self._drawn = labels.copy() if isinstance(labels, np.ndarray) else None
            self._watch(
                result_layers.show(self._owner.viewer, self._result(results, self.role), Labels, labels, **style)
            )

    def _read_edits(self, shown: Results) -> Step:
        if self._drawn is None:
            return ()
        painted = np.asarray(self._owner.frame.from_layer(self.layer.data))
        if painted.shape != self._drawn.shape or np.array_equal(painted, self._drawn):
            return ()
        before, self._drawn = self._drawn, painted.copy()
        return self._edits(before, self._drawn, shown.origin.tolist(), shown.inputs.image.shape)


def _edit_events(layer: Layer) -> list[Any]:
    # Pasting shapes emits no `data`, but it adds to their features.
    return [layer.events.data, layer.events.paint if isinstance(layer, Labels) else layer.events.features]
