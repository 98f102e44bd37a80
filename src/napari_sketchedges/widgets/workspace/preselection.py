"""Preselecting the bundled model that suits each image, and the channel that shows walls, until the user chooses."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from ...analysis.file import bundled_name
from ...core.progress import Progress, track
from ...edges.model import Model
from ...edges.model_file import load_model
from ...edges.suggestion import Suggestion, suggest_model
from .jobs import JobRunner, Reporter
from .view import View

WALLS_MODEL = "membranes"


class Preselection:
    def __init__(self, reporter: Reporter, on_change: Callable[[], None]) -> None:
        self.jobs, self._on_change = JobRunner(reporter), on_change
        self._is_on = True
        self._suggested: WeakKeyDictionary[View, Suggestion] = WeakKeyDictionary()
        self._judging: View | None = None

    def stop(self) -> None:
        """The user has chosen a model, which holds for the next images too."""
        self._is_on = False
        self.jobs.cancel()

    def model_for(self, view: View) -> Model | None:
        return load_model(self._suggested[view].model) if self._is_on and view in self._suggested else None

    def reason_for(self, view: View | None) -> str:
        """Why an image has its model, if that was preselected."""
        is_preselected = view is not None and self.model_for(view) is view.analysis.model
        return self._suggested[view].reason if view is not None and is_preselected else ""

    def consider(self, view: View | None) -> None:
        """Judge an image in the background. If Detect is pressed meanwhile, it starts again with the right model."""
        if view is None or view is self._judging or view in self._suggested or not self._is_open(view):
            return
        self._judging, image = view, view.analysis.inputs.masked_image
        self.jobs.start("", lambda progress: suggest_model(image), lambda found: self._take(view, found))

    def consider_channels(self, view: View, move: Callable[[int], None]) -> None:
        """Judge a file that has just opened. If this channel shows no walls, call `move` with the first that does."""
        image = view.analysis.inputs.masked_image
        if image.channel_axis is None or not self._may_move(view):
            return
        self._judging, count = view, image.data.shape[image.channel_axis]

        def work(progress: Progress) -> tuple[Suggestion, int | None]:
            if (own := suggest_model(image)).model == WALLS_MODEL:
                return own, None
            others = [channel for channel in range(count) if channel not in image.channels]
            judged = track(others, len(others), progress, "")
            return own, next((at for at in judged if suggest_model(image.choose([at])).model == WALLS_MODEL), None)

        def done(own: Suggestion, with_walls: int | None) -> None:
            self._take(view, own)
            if with_walls is not None and self._may_move(view):
                move(with_walls)

        self.jobs.start("", work, lambda found: done(*found))

    def prefer(self, view: View, suggestion: Suggestion) -> None:
        """What the user is after says more than the picture does. An image that has results keeps its model."""
        if not view.is_started:
            if view is self._judging:
                self.jobs.cancel()
            self._take(view, suggestion)

    def _is_open(self, view: View) -> bool:
        model, is_untouched = view.analysis.model, not view.was_opened and not view.analysis.inputs.steps
        return self._is_on and is_untouched and model is not None and bundled_name(model) is not None

    def _may_move(self, view: View) -> bool:
        wants_walls = self._is_open(view) or view.analysis.model is load_model(WALLS_MODEL)
        return wants_walls and not view.is_started and not view.drawn.layers

    def _take(self, view: View, suggestion: Suggestion) -> None:
        self._judging = None
        if self._is_open(view):
            self._suggested[view] = suggestion
            view.analysis.model = load_model(suggestion.model)
            self._on_change()
