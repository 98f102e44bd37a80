"""Autosaving a viewer's unsaved work every few seconds, and knowing what there is to offer back."""

from concurrent.futures import Future

from psygnal import Signal
from qtpy.QtCore import QObject, QTimer
from qtpy.QtCore import Signal as QtSignal

from ...analysis.autosave import Autosave, Unsaved
from ...analysis.inputs import Inputs
from ...edges.model import Model
from .jobs import plain_sentence
from .view import View

INTERVAL_MS = 2000


class _WriteSignal(QObject):
    """Carries the end of a write from the writer's thread to the GUI's."""

    written = QtSignal(object, bool)


class Autosaver:
    changed = Signal()
    """`offers` or `trouble` has changed."""

    def __init__(self, views: dict) -> None:
        self.store = Autosave()
        self.offers = self.store.left_behind()
        self.trouble = ""
        """Why the last write failed, if it did."""
        self._views = views
        self._kept: dict[View, Inputs] = {}
        self._saved: dict[View, Inputs] = {}
        self._offered: dict[View, Inputs] = {}
        """For each analysis, the state in the autosave, in a file of the user's, and among the offers."""
        self._writing = 0
        self._signal = _WriteSignal()
        self._signal.written.connect(self._on_written)
        self._timer = QTimer(self._signal)
        self._timer.timeout.connect(self._on_tick)
        self._timer.start(INTERVAL_MS)

    @property
    def busy(self) -> bool:
        return self._writing > 0

    def keep(self, view: View) -> None:
        """Write an analysis down, if it holds work that is nowhere else."""
        inputs = view.analysis.inputs
        is_elsewhere = any(_holds(other.get(view), inputs) for other in (self._saved, self._offered))
        if inputs.has_work and not is_elsewhere and inputs is not self._kept.get(view):
            self._kept[view] = inputs
            shown = tuple(dict.fromkeys([*view.wanted, *inputs.edited]))
            self._follow(self.store.keep_analysis(view, inputs, shown))

    def keep_model(self, model: Model) -> None:
        self._follow(self.store.keep_model(model))

    def offer_back(self, view: View) -> None:
        """Leave an analysis as it is now to be offered back, because some of it is about to go."""
        self.keep(view)
        if kept := self._kept.pop(view, None):
            self._offered[view] = kept
            self._follow(self.store.release(view, delete=False), offers_change=True)

    def forget(self, view: View) -> None:
        self.offer_back(view)
        self._saved.pop(view, None)
        self._offered.pop(view, None)

    def mark_saved(self, view: View, inputs: Inputs) -> None:
        """These inputs are in a file of the user's."""
        self._saved[view] = inputs
        if _holds(inputs, view.analysis.inputs):
            self._kept.pop(view, None)
            self._follow(self.store.release(view, delete=True))

    def mark_model_saved(self, model: Model) -> None:
        self._follow(self.store.release(model, delete=True))

    def adopt(self, owner: View | Model, unsaved: Unsaved) -> None:
        if isinstance(owner, View):
            self._kept[owner] = owner.analysis.inputs
        self._follow(self.store.adopt(owner, unsaved), offers_change=True)

    def discard(self, unsaved: list[Unsaved]) -> None:
        self._offered.clear()
        self._follow(self.store.discard(unsaved), offers_change=True)

    def close(self) -> None:
        self._timer.stop()
        for view in self._views.values():
            self.keep(view)
        self.store.close()

    def _on_tick(self) -> None:
        # On a slow disk, the next write waits for the last and then takes the latest state.
        for view in () if self.busy else self._views.values():
            self.keep(view)

    def _follow(self, write: Future, offers_change: bool = False) -> None:
        self._writing += 1
        write.add_done_callback(lambda ended: self._signal.written.emit(ended.exception(), offers_change))

    def _on_written(self, error: BaseException | None, offers_change: bool) -> None:
        self._writing -= 1
        if error:
            self._kept.clear()  # So that it is tried again.
        if offers_change:
            self.offers = self.store.left_behind()
        trouble = plain_sentence(error) if error else ""
        if offers_change or trouble != self.trouble:
            self.trouble = trouble
            self.changed.emit()


def _holds(stored: Inputs | None, inputs: Inputs) -> bool:
    """Whether a stored state has all the edits and drawings of another."""
    if stored is None or stored.steps != inputs.steps:
        return False
    return inputs.mask in (None, stored.mask) and set(inputs.strokes) <= set(stored.strokes)
