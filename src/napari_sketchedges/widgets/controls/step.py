"""A dock for one step of an analysis. Its controls show the workspace's settings, and its status line the results."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from magicgui.widgets import FloatSlider
from napari.components import ViewerModel

from ...analysis.exports import export
from ...analysis.stages import MAP_THRESHOLD
from ...core.errors import SketchEdgesError
from ...core.settings.analysis import GROUPS
from ..layers import foreground
from ..layers.areas import AREAS, UNCHANGED, area_of
from ..workspace.view import View
from .analysis_bar import AnalysisBar
from .forms import Form, S
from .panel import Panel
from .pickers import Choice

OUT_OF_DATE = "The results no longer fit the settings, and are hidden. Run this step to make them again."


class SettingsPanel(Panel):
    """A dock with forms for the workspace's settings."""

    def focus(self) -> None:
        """Make the analysis that this dock is about the current one, before a change is made to it."""

    def bind(self, form: Form[S], product: str = "") -> Form[S]:
        """Keep a form and the workspace in step. A change brings `product` to the front."""
        name = next(name for name, kind in GROUPS.items() if kind is form.settings)

        def show() -> None:
            form.value = getattr(self.workspace.settings, name) or form.settings()

        def apply() -> None:
            try:
                settings = form.value
                self.focus()
                self.workspace.adjust(settings)
            finally:
                show()  # A refused value must not stay on show.
            if self.workspace.current is not None:
                self.workspace.current.display.spotlight(product)

        self.when(form.changed, apply)
        self.mirror(show)
        return form


class StepPanel(SettingsPanel):
    def __init__(self, viewer: ViewerModel, first_step: str) -> None:
        super().__init__(viewer, first_step)
        self.bar = AnalysisBar(self)
        self.area = Choice("Area", "The part that the results cover. A rectangle is the selected, or else the last.")
        self._saving = self.new_runner(saves=True)
        self._described: str | None = first_step
        self._has_started = False
        news = self.workspace.news
        self.listen(news.said, self.status.say)
        self.listen(news.complained, self._on_complaint)
        self.listen(news.progressed, self._on_progress)
        self.listen(news.ended, self.status.hide_progress)
        self.status.cancel.changed.connect(self.workspace.cancel)
        self.when(self.area.changed, self._on_area)

    @property
    def view(self) -> View | None:
        """The analysis that this dock is about."""
        return self.workspace.current

    def require_view(self) -> View:
        """Make that analysis the current one, before a change is made to it."""
        self.focus()
        return self.view or self.workspace.require_picture()

    def describe(self, view: View) -> str | None:
        """Say what this step's results are, or nothing if there are none."""
        raise NotImplementedError

    def finish_building(self, warm_up: Callable[[], object]) -> None:
        self.mirror(self._refresh)
        self.warm_up(warm_up)

    def run_on(self, view: View, *products: str, front: tuple[str, ...] | None = None, area: Any = None) -> None:
        """Show products of the chosen area, or of a given window."""
        view.collect()
        if not view.is_map and foreground.is_hidden(self.viewer, view.layer):
            foreground.bring_forward(self.viewer, view.layer)
        if area is None and view.area_choice != UNCHANGED:
            area = area_of(self.viewer, view.frame, view.area_choice)
        if area is not None and area != view.analysis.inputs.window:
            view.analysis.area = area
        self._described, self._has_started = None, True
        view.run(*products, front=front)

    def export(self, product: str, path: str | Path, source: str = "") -> None:
        """Save what the inputs give, which is what the layers show once they have caught up.

        A table that is measured in another product names that as its `source`.
        """
        results = self.require_shown(source or product).settled()
        self._saving.start(
            "Saving", lambda progress: export(results, product, path, progress), lambda _: f'Saved "{path}".'
        )

    def require_shown(self, product: str) -> View:
        if self.view is None or product not in self.view.wanted:
            raise SketchEdgesError(f"There are no {product} to save yet. Press {self.run.text} first.")
        return self.view

    def threshold_slider(self) -> FloatSlider:
        tooltip = "Edges weaker than this are hidden. Contours and regions still see them."
        slider = FloatSlider(label="Threshold", tooltip=tooltip, min=0.01, max=1.0, step=0.01, value=MAP_THRESHOLD)

        def show() -> None:
            view = self.view
            own = self.workspace.settings.threshold or self.workspace.model.threshold
            if abs(slider.value - (value := max(view.analysis.results.threshold if view else own, slider.min))) > 1e-5:
                with slider.changed.blocked():
                    slider.value = value

        def apply() -> None:
            value = round(slider.value, 5)
            self.focus()
            self.workspace.adjust(replace(self.workspace.settings, threshold=value))
            if self.view is not None:
                self.view.display.spotlight("edges")

        self.when(slider.changed, apply)
        self.mirror(show)
        return slider

    def stop(self) -> None:
        if self._has_started:
            self.workspace.cancel()
        super().stop()

    def _on_area(self) -> None:
        if (view := self.view) is not None:
            view.area_choice = self.area.value
            self.workspace.changed.emit()
            if view.wanted:
                self.run_on(view)

    def _on_progress(self, share: float, step: str) -> None:
        self._described = None
        self.status.show_progress(share, step)

    def _on_complaint(self, text: str) -> None:
        self._refresh()
        self.status.complain(text)

    def _refresh(self) -> None:
        view = self.view
        choice = view.area_choice if view else self.area.value or AREAS[0]
        self.area.fill({area: area for area in (*AREAS, choice)}, choice)
        if any(each.display.jobs.busy for each in self.workspace.views.values()):
            return
        self._has_started = False
        text = (view and (OUT_OF_DATE if view.is_stale else self.describe(view))) or self.first_step
        # Anything else that the line says, such as that a file was saved, stays until the results change.
        if text != self._described and not (text == OUT_OF_DATE and self.status.failed):
            self._described = text
            self.status.say(text)
