"""The foot of a dock: undoing edits, saving and opening the analysis, and taking back unsaved work."""

from datetime import datetime
from pathlib import Path

from ...analysis.autosave import Unsaved
from ...analysis.file import SUFFIX, open_analysis, save_analysis
from ...core.errors import SketchEdgesError
from ..hooks.analyses import analysis_layers, opened_with_image
from ..hooks.readers import add_layers
from ..workspace.library import LIBRARY
from ..workspace.view import View
from ..workspace.workspace import NO_IMAGE
from .panel import Panel, side_by_side
from .pickers import Choice
from .status import ERROR_STYLE, note


class AnalysisBar:
    """Without `undo`, for a dock in which people would expect that button to take back strokes, as Ctrl+Z does."""

    def __init__(self, panel: Panel, undo: bool = True) -> None:
        self._panel, self._workspace, self._saving = panel, panel.workspace, panel.new_runner(saves=True)
        self.undo = panel.button("Undo", "Take back the last correction of a result (Ctrl+Z).", self._undo)
        self.redo = panel.button("Redo", "Make it again (Ctrl+Shift+Z).", self._redo)
        self.save_button = panel.button(
            "Save analysis…", "Keep the strokes, edits, model and settings of this image in one file.", self._ask_save
        )
        self.open_button = panel.button("Open…", "Go on with a saved analysis. You can also drop it.", self._ask_open)
        self.notice = note()
        self.offers = Choice("", "Work that was not saved, by when it was last changed.")
        self.restore = panel.button("Restore", "Open this work again.", self._restore)
        self.discard = panel.button("Discard", "Delete this work for good.", self._discard)
        self._offer_row = side_by_side(self.offers, self.restore, self.discard)
        self._offer_row.native.layout().setStretch(0, 1)
        buttons = side_by_side(*[self.undo, self.redo] * undo, self.save_button, self.open_button)
        for row in (self.notice, self._offer_row, buttons):
            panel.footer.add(row)
        panel.mirror(self._refresh)
        panel.listen(self._workspace.autosaver.changed, self._show_offers)
        self._show_offers()

    def save(self, path: str | Path) -> None:
        view = self._view()
        results, shown = view.settled(), view.wanted

        def done(_: None) -> str:
            self._workspace.autosaver.mark_saved(view, results.inputs)
            return f'Saved "{path}". Drop it on the window to go on.'

        self._saving.start("Saving", lambda progress: save_analysis(results, path, shown, progress), done)

    def open(self, path: str | Path) -> str:
        add_layers(
            self._panel.viewer,
            analysis_layers(opened_with_image(lambda image: open_analysis(path, image), self._panel.viewer)),
        )
        return f'Opened "{path}".'

    def _view(self) -> View:
        if self._workspace.current is None:
            raise SketchEdgesError(NO_IMAGE)
        return self._workspace.current

    def _undo(self) -> None:
        self._view().undo()

    def _redo(self) -> None:
        self._view().redo()

    def _ask_save(self) -> None:
        if path := self._panel.ask_to_save("Save the analysis", self._view().layer.name, {SUFFIX: "Analysis"}):
            self.save(path)

    def _ask_open(self) -> str | None:
        path = self._panel.ask_to_open("Open an analysis", f"Analyses (*{SUFFIX})")
        return self.open(path) if path else None

    def _offered(self) -> list[Unsaved]:
        return self._workspace.autosaver.offers[self.offers.value]

    def _restore(self) -> str:
        """What cannot be opened stays on offer, and does not keep the rest from opening."""
        failures = []
        for unsaved in self._offered():
            try:
                if unsaved.is_model:
                    model = LIBRARY.add_trained(unsaved.model())
                    self._workspace.autosaver.adopt(model, unsaved)
                    self._workspace.changed.emit()
                else:
                    opened = opened_with_image(unsaved.analysis, self._panel.viewer)
                    if source := opened.results.inputs.source:
                        self._workspace.close_untouched(source)
                    add_layers(self._panel.viewer, analysis_layers(opened, unsaved))
            except SketchEdgesError as error:
                failures.append(f'"{unsaved.name}" was not restored. {error}')
        if failures:
            raise SketchEdgesError(" ".join(failures))
        return "Restored, and still unsaved. Go on in the step where you were. Any model is in the list of models."

    def _discard(self) -> None:
        if self._panel.confirm(f"Delete the unsaved work of {self.offers.current_choice} for good?"):
            self._workspace.autosaver.discard(self._offered())

    def _refresh(self) -> None:
        view = self._workspace.current
        self.undo.enabled = view is not None and bool(view.analysis.inputs.steps)
        self.redo.enabled = view is not None and bool(view.analysis.inputs.undone)

    def _show_offers(self) -> None:
        offers, trouble = self._workspace.autosaver.offers, self._workspace.autosaver.trouble
        if offers:
            self.offers.fill(dict(enumerate(map(_caption, offers))), 0)
        self.notice.value = trouble or "There is work that was not saved:"
        self.notice.native.setStyleSheet(ERROR_STYLE if trouble else "font-weight: bold;")
        self._panel.show_row(self.notice, bool(offers or trouble))
        self._panel.show_row(self._offer_row, bool(offers))


def _caption(work: list[Unsaved]) -> str:
    names = ", ".join(dict.fromkeys(each.name for each in work))
    return f"{names} ({datetime.fromtimestamp(max(each.time for each in work)):%d %b, %H:%M})"
