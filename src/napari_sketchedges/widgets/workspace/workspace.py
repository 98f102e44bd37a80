"""All the analyses of one viewer, and the one choice of image, model and settings that every dock shows."""

from dataclasses import dataclass, replace
from functools import partial
from inspect import unwrap
from typing import Any

import napari
from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtWidgets import QApplication
from superqt.utils import QSignalDebouncer

from ...analysis import Analysis
from ...analysis.autosave import Unsaved
from ...analysis.file import Opened
from ...analysis.source import ImageSource
from ...analysis.training import TrainingSet
from ...core.errors import SketchEdgesError
from ...core.settings.analysis import AnalysisSettings
from ...core.settings.options import Settings
from ...core.settings.training import AUTOMATIC, TrainSettings
from ...edges.model import Model
from ..layers import annotating, foreground, result_layers
from ..layers.notes import notes
from ..layers.sources import channels_of_file, file_of, is_picture
from ..layers.zoomed_out import ZoomedOutLines
from .autosaver import Autosaver
from .jobs import reporting
from .library import LIBRARY
from .measurer import Measurer
from .preselection import Preselection
from .scorer import Scorer
from .view import View

NO_IMAGE = "There is no image to work on. Open one (File ▸ Open, or File ▸ Open Sample), and choose it as Image."


@dataclass(frozen=True)
class PendingAnalysis:
    """An opened analysis, which rides in the notes of its image's layer until the workspace takes it in."""

    opened: Opened
    unsaved: Unsaved | None = None


class Broadcast:
    """A `Reporter` that any number of docks can listen to."""

    said = Signal(str)
    complained = Signal(str)
    progressed = Signal(float, str)
    ended = Signal()

    def say(self, text: str) -> None:
        self.said.emit(text)

    def complain(self, text: str) -> None:
        self.complained.emit(text)

    def show_progress(self, share: float, step: str) -> None:
        self.progressed.emit(share, step)

    def hide_progress(self) -> None:
        self.ended.emit()


_workspaces: dict[int, "Workspace"] = {}


class Workspace:
    """It outlasts the docks, so edits are taken in and autosaved while none is open.

    Attributes
    ----------
    current : View or None
        The analysis that the docks show. It may be that of another tool's edge map.
    picture : View or None
        The latest such analysis that is of an image.
    model, settings
        Those of `current`. An image that has no results yet takes them over, and Batch runs with them.
    has_unread_layers : bool
        Layers have come or gone, and the analyses will follow in a moment.
    """

    changed = Signal()
    """Something that a dock shows may have changed."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer, self.news = viewer, Broadcast()
        self.views: dict[tuple[Layer, bool], View] = {}
        self.current: View | None = None
        self.picture: View | None = None
        self.model, self.settings, self.training = LIBRARY.newest, AnalysisSettings(), TrainSettings()
        self.base: Model | str | None = AUTOMATIC
        self.autosaver, self._lines = Autosaver(self.views), ZoomedOutLines(viewer)
        # An image that cannot be judged keeps the model on show, and Detect says what is wrong with it.
        self.preselection = Preselection(Broadcast(), self._on_view)
        self.measurer, self.scorer = Measurer(self.views, self.news), Scorer(self.views)
        self.has_docks = self.has_unread_layers = False
        self._pause = QSignalDebouncer()
        self._pause.setTimeout(0)
        self._pause.triggered.connect(self._on_pause)
        for event, slot in self._connections():
            event.connect(slot)
        self._choose_any_picture()
        self.notice_layers()

    @classmethod
    def of(cls, viewer: ViewerModel) -> "Workspace":
        # napari's proxy wraps every object of a module named napari*, ours too, and breaks `is`.
        viewer = unwrap(viewer)
        if id(viewer) not in _workspaces:
            _workspaces[id(viewer)] = cls(viewer)
        return _workspaces[id(viewer)]

    @property
    def busy(self) -> bool:
        parts: tuple[Any, ...] = (self._lines, self.preselection.jobs, self.measurer, *self.views.values())
        return self.has_unread_layers or any(part.busy for part in parts)

    def view_of(self, layer: Layer, as_map: bool = False) -> View:
        if (layer, as_map) not in self.views:
            view = self._add(View(self.viewer, layer, None if as_map else self.model, self.news))
            view.analysis.update(training=self.training, base=self.base)
            self._hand_over(view)
            self.notice_layers()
        return self.views[layer, as_map]

    def select(self, view: View | None) -> None:
        """Show an analysis in the docks."""
        if view is not None and view is not self.current and not view.is_started:
            self._hand_over(view)
        self.current = view
        if view is None or not view.is_map:
            self.picture = view
            self.preselection.consider(view)
        self._on_view()

    def require_picture(self) -> View:
        """Go back to the image, if the docks have moved on to an edge map."""
        if self.picture is None:
            raise SketchEdgesError(NO_IMAGE)
        self.select(self.picture)
        return self.picture

    def choose_model(self, model: Model) -> None:
        self.preselection.stop()
        if self.picture is not None:
            self.require_picture().analysis.model = model
        else:
            self.model, self.settings = model, replace(self.settings, threshold=None)
        self._on_view()

    def adjust(self, settings: AnalysisSettings | Settings) -> None:
        """Change the settings of one step, or all of them."""
        self.settings = self.settings.updated(settings)
        if self.current is not None:
            self.current.analysis.settings = self.settings
        self._on_view()

    def adjust_training(self, settings: TrainSettings) -> None:
        """One model learns from all the images, so they share these."""
        self.training = settings
        for view in self.views.values():
            view.analysis.update(training=settings)
        self.changed.emit()

    def build_on(self, base: Model | str | None) -> None:
        """Choose the model that training builds on, for all the images."""
        self.base = base
        for view in self.views.values():
            view.analysis.update(base=base)
        self.changed.emit()

    def training_set(self, thorough: bool = True) -> TrainingSet:
        views = list(dict.fromkeys(self.view_of(image) for image, _ in annotating.pairs(self.viewer)))
        for view in views:
            view.collect(thorough)
            view.drawn.require_readable("annotates")
            view.drawn.require_readable("masks")
        return TrainingSet.of((view.analysis.inputs for view in views), self.training, self.base)

    def add_trained(self, model: Model) -> Model:
        # It has learnt structures of the size that they have here, whatever size suited the model before it.
        if self.picture is not None:
            self.require_picture()
        self.adjust(replace(self.settings.detect, scale=0.0, diameter=0.0))
        self.autosaver.keep_model(model := LIBRARY.add_trained(model))
        self.choose_model(model)
        return model

    def close_untouched(self, source: ImageSource) -> None:
        """Close a file's layers unless they have been worked on, since restored work brings its own."""
        files = {layer: file for layer in self.viewer.layers if is_picture(layer) and (file := file_of(layer))}
        wanted = source.path.resolve(), source.series
        layers = [layer for layer, file in files.items() if (file.path.resolve(), file.series) == wanted]
        views = [view for view in self.views.values() if view.layer in layers]
        if not any(view.is_started or view.drawn.layers for view in views):
            for layer in layers:
                result_layers.remove(self.viewer, layer)

    def cancel(self) -> None:
        for view in self.views.values():
            if view.display.jobs.busy:
                view.display.stop()

    def close(self) -> None:
        """Write down what is unsaved, and stop. napari is quitting."""
        if _workspaces.pop(id(self.viewer), None) is None:
            return
        for event, slot in self._connections():
            event.disconnect(slot)
        for view in self.views.values():
            view.changed.disconnect(self._on_view)
            reporting(Broadcast(), view.collect)
        self.preselection.stop()
        self.measurer.close()
        self.autosaver.close()
        for view in self.views.values():
            view.close()
        self._pause.cancel()

    def _connections(self) -> list[tuple[Any, Any]]:
        layers, application = self.viewer.layers, QApplication.instance()
        assert application is not None
        return [
            (layers.events.inserted, self._on_inserted),
            (layers.events.removing, self._on_removing),
            (layers.events.removed, self._on_removed),
            (layers.events.renamed, self._on_view),
            (layers.selection.events.active, self._on_active),
            (LIBRARY.dropped, self._on_dropped_model),
            (application.aboutToQuit, self.close),
        ]

    def _add(self, view: View) -> View:
        self.views[view.layer, view.is_map] = view
        view.changed.connect(self._on_view)
        view.forgetting.connect(lambda: self.autosaver.offer_back(view))
        return view

    def _hand_over(self, view: View) -> None:
        """Give an analysis the model and the settings that the docks show, as far as they suit it."""
        settings, was_map = self.settings, self.current is not None and self.current.is_map
        detect = replace(settings.detect, volume=settings.detect.volume and len(view.frame.shape) > 2)
        model = None if view.is_map else self.preselection.model_for(view) or self.model
        threshold = settings.threshold if view.is_map == was_map and model in (None, self.model) else None
        view.analysis.update(model=model, settings=replace(settings, detect=detect, threshold=threshold, nms=None))

    def _on_dropped_model(self, model: Model) -> None:
        if (window := napari.current_viewer()) is None or unwrap(window) is self.viewer:
            self.choose_model(model)

    def _on_view(self) -> None:
        if self.current is not None:
            self.model, self.settings = self.current.analysis.model or self.model, self.current.analysis.settings
        self.measurer.follow(self.current)
        self.scorer.drop_if_outdated()
        self.changed.emit()

    def _offer(self, layer: Layer | None) -> None:
        """Move to a new or selected layer's analysis."""
        if layer is None or result_layers.is_adding() or "pending" in notes(layer) or layer not in self.viewer.layers:
            return
        image = annotating.image_of(self.viewer, layer) or annotating.image_of(self.viewer, layer, "masks")
        if (result := result_layers.result_of(layer)) is not None:
            if isinstance(result.owner, View):
                self.select(result.owner)
        elif image is None and (layer, True) in self.views and self.views[layer, True].is_started:
            self.select(self.views[layer, True])
        elif is_picture(image := layer if image is None else image):
            # People select another channel to set its contrast, not to leave the work that they have done on this one.
            family = [self.views.get((each, False)) for each in (image, *channels_of_file(self.viewer, image))]
            begun = (view for view in family if view and (view.is_started or view.analysis.inputs.strokes))
            reporting(self.news, lambda: self.select(next(begun, None) or self.view_of(image)))

    def _choose_any_picture(self) -> None:
        layers = self.viewer.layers
        self._offer(next((each for each in (layers.selection.active, *reversed(layers)) if is_picture(each)), None))

    def _on_inserted(self, event: Any) -> None:
        if not result_layers.is_adding():
            self._offer(event.value)
            self.notice_layers()

    def _on_active(self, event: Any) -> None:
        self._offer(event.value)

    def _on_removing(self, event: Any) -> None:
        """What is deleted with a layer can be had back, as after a crash."""
        layer = self.viewer.layers[event.index]
        result = result_layers.result_of(layer)
        for view in list(self.views.values()):
            if layer is view.layer or layer in view.drawn.layers or (result and result.owner is view):
                reporting(Broadcast(), view.collect)
                if layer is view.layer or view.drawn.holds_work(layer):
                    self.autosaver.offer_back(view)

    def _on_removed(self, event: Any) -> None:
        if (result := result_layers.result_of(layer := event.value)) and isinstance(result.owner, View):
            result.owner.let_go(layer)
        for view in filter(None, [self.views.pop((layer, as_map), None) for as_map in (False, True)]):
            self.autosaver.forget(view)
            view.close()
            self.news.hide_progress()
            self.picture = None if view is self.picture else self.picture
            self.current = self.picture if view is self.current else self.current
        if self.picture is None and self.current is None:
            self._choose_any_picture()
        if not result_layers.is_adding():
            self.notice_layers()
        self._on_view()

    def notice_layers(self) -> None:
        """Adding layers while napari is still adding others would upset it, so that waits a moment."""
        self.has_unread_layers = True
        self._pause.throttle()

    def _on_pause(self) -> None:
        self.has_unread_layers = False
        reporting(self.news, self._read_layers)

    def _read_layers(self) -> None:
        for layer in list(self.viewer.layers):
            if isinstance(pending := notes(layer).pop("pending", None), PendingAnalysis):
                self._add_opened(layer, pending)
            # A folder that was saved as complete is trained on as it was.
            if notes(layer).pop("complete", False):
                self.adjust_training(replace(self.training, complete=True))
        for image, _ in annotating.pairs(self.viewer):
            self.view_of(image)
        for view in list(self.views.values()):
            if not view.is_map and (row := notes(view.layer).pop("data_bar", None)):
                self._mask_data_bar(view, row)
            view.collect(thorough=False)
        new = [layer for layer in self.viewer.layers if notes(layer).pop("is_new", False)]
        if self.picture is not None and self.picture.layer in new:
            self.preselection.consider_channels(self.picture, partial(self._move_to_channel, self.picture))
        self._on_view()

    def _move_to_channel(self, view: View, channel: int) -> None:
        """napari selects a file's last channel, whatever that shows."""
        if self.current is view and (layers := channels_of_file(self.viewer, view.layer)):
            self.viewer.layers.selection.active = layers[channel]

    def _add_opened(self, layer: Layer, pending: PendingAnalysis) -> None:
        analysis = Analysis(pending.opened.results)
        view = self._add(View(self.viewer, layer, analysis.model, self.news, analysis))
        if pending.unsaved:
            self.autosaver.adopt(view, pending.unsaved)
        else:
            self.autosaver.mark_saved(view, analysis.inputs)
        self.select(view)
        if not view.is_map:
            foreground.bring_forward(self.viewer, layer)
        if analysis.inputs.strokes:
            self.adjust_training(analysis.inputs.training)
            self.build_on(analysis.inputs.base)
        shown = pending.opened.shown
        view.run(*shown, front=tuple(name for name in shown if name != "edges") or shown)

    def _mask_data_bar(self, view: View, row: int) -> None:
        """The file says where its data bar is, so nobody has worked for this mask."""
        inputs = view.analysis.inputs
        if view.mask_data_bar(row, is_from_file=True) and not inputs.steps and not inputs.strokes:
            self.autosaver.mark_saved(view, view.analysis.inputs)
