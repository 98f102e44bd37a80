"""What the layers that show one result of an analysis have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

from napari.components import ViewerModel
from napari.layers import Labels, Layer

from ...analysis.edits import Step
from ...analysis.results import Results
from ...core.progress import Progress
from ..layers import results as layers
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
        self._watched: Layer | None = None

    @property
    def layer(self) -> Any:
        return layers.layers_of(self._owner.viewer, self._owner).get(self.role)

    def is_current(self, results: Results) -> bool:
        return self.shown is not None and self.depends_on(self.shown) == self.depends_on(results)

    @abstractmethod
    def depends_on(self, results: Results) -> tuple:
        """A value that changes whenever the layers must."""

    @abstractmethod
    def work(self, results: Results) -> Callable[[Progress], Any]:
        """Look at the viewer now, and return the job that makes the layers' content on another thread."""

    @abstractmethod
    def draw(self, results: Results, content: Any, anew: bool) -> None:
        """Show the content. A companion that the user has deleted comes back only if the step is run `anew`."""

    @abstractmethod
    def take_edits(self) -> Step:
        """Return what the user has done to the layer since it was drawn or last read."""

    def redraws(self, content: Any) -> bool:
        """Whether showing this would write over the layer. After an edit it usually holds the new result already."""
        return True

    def let_go(self) -> None:
        """Stop listening to the layer, which has been deleted or handed over to the user."""
        if (layer := self._watched) is not None:
            getattr(layer.events, "paint" if isinstance(layer, Labels) else "data").disconnect(self._on_event)
            for name in ("undo", "redo"):
                vars(layer).pop(name, None)
            for key in ("Control-Z", "Control-Shift-Z"):
                layer.bind_key(key, None, overwrite=True)
        self._watched, self.shown, self.is_touched = None, None, False

    def _result(self, results: Results, role: str) -> layers.Result:
        return layers.Result(self._owner, role, self._owner.frame.cropped(results.inputs.window))

    def _wants(self, role: str, anew: bool) -> bool:
        return anew or role in layers.layers_of(self._owner.viewer, self._owner)

    def _watch(self, layer: Layer) -> None:
        self.is_touched = False
        if layer is self._watched:
            return
        self._watched, owner = layer, self._owner
        # napari's history knows pixels of one result, and would paste them into the next. The analysis's knows edits.
        if isinstance(layer, Labels):
            layer.events.paint.connect(self._on_event)
            vars(layer).update(undo=owner.undo, redo=owner.redo)
        else:
            layer.events.data.connect(self._on_event)
            layer.bind_key("Control-Z", lambda _: owner.undo(), overwrite=True)
            layer.bind_key("Control-Shift-Z", lambda _: owner.redo(), overwrite=True)

    def _on_event(self, event: Any) -> None:
        if not is_unfinished(event):
            self.is_touched = True
            self._owner.notice_change()
