"""The Evaluate dock."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes

from ...analysis.scoring import Evaluation, score
from ...core.errors import SketchEdgesError
from ...core.progress import Progress
from ...core.settings.evaluation import EvaluateSettings
from ...evaluation import evaluate, is_complete_by_default
from ...io.scores import write_scores_csv, write_scores_plot
from ..controls.edge_picker import can_be_edges, edge_box, view_behind
from ..controls.panel import Panel
from ..controls.pickers import Choice, LayerPicker
from ..controls.picture import Picture
from ..layers import result_layers
from ..layers.annotating import attach, can_annotate, image_of, strokes_in
from ..layers.areas import AREAS, area_of
from ..layers.notes import notes
from ..workspace.scorer import Scored, plot_of
from .painting import kind_box

LINES = ("edges", "thin edges")
OUT_OF_DATE = "The results have changed since they were scored. Evaluate again."


class EvaluateWidget(Panel):
    """Scores an edge map against true boundaries."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose edges, and the truth to compare them with. Then press Evaluate.")
        self.scorer = self.workspace.scorer
        self._described: Scored | None = None
        self._followed: Layer | None = None
        missing = "There is no edge map to score. Run Detect first, or choose another tool's map as Edges."
        self.edges = LayerPicker(
            self, edge_box(), missing, can_be_edges, lambda layer: result_layers.role_of(layer) in LINES
        )
        missing = "There is no truth to compare with. Paint some in Train, or open a mask, and choose it as Truth."
        box = Choice("Truth", "Labels, Shapes, or an opened mask.")
        self.truth = LayerPicker(self, box, missing, _can_be_truth, _is_truth)
        self.kind = kind_box()
        self.area = Choice("Area", "The part to score. A rectangle is the selected, or else the last.", AREAS)
        self.limited = CheckBox(
            text="Only the annotated area", value=True, tooltip="Untick if the truth shows every boundary in the image."
        )
        self.add(self.edges.box, self.truth.box, self.kind, self.limited)
        self.add(self.area, advanced=True)
        self.form = self.add_form(EvaluateSettings)
        self.form["tolerance_px"].native.setSpecialValueText("automatic")
        self.run = self.button("Evaluate", "Match the edges with the truth at every threshold.", self._start, main=True)
        self.plot = Picture()
        self.apply = self.button("Use best threshold", "Show the edges at the threshold of the best F.", self._apply)
        self.save_button = self.button("Save scores…", "The curve as a table or as a picture.", self._ask)
        self.add(self.run, self.plot)
        self.add_row(self.apply, self.save_button)

        self.stale_when(
            *(each.changed for each in (self.edges, self.truth, self.kind, self.area, self.limited, self.form))
        )
        self.truth.changed.connect(self._on_truth)
        self.kind.changed.connect(self._on_kind)
        self._on_truth()
        self.when(self.form.changed, lambda: self.scorer.adjust(self.form.value))
        self.listen(self.scorer.changed, self._refresh)
        self._refresh()
        self.mirror(self._follow_edges)
        self.warm_up(warm_up)

    def save(self, path: str | Path) -> str:
        evaluation = self._require_scores().evaluation
        if Path(path).suffix.lower() == ".csv":
            write_scores_csv(path, evaluation.scores)
        else:
            write_scores_plot(path, {evaluation.inputs.name: evaluation.scores})
        return f'Saved "{path}".'

    def _on_truth(self) -> None:
        if self.truth.layer is not None:
            self.kind.value = notes(self.truth.layer).get("kind", "outlines")
            self._on_kind()

    def _on_kind(self) -> None:
        is_painted_here = image_of(self.viewer, self.truth.layer) is not None
        is_complete = self.workspace.training.complete if is_painted_here else is_complete_by_default(self.kind.value)
        self.limited.value = not is_complete

    def _follow_edges(self) -> None:
        """Move to the edges that the other docks are on."""
        current = self.workspace.current
        if (layer := current and current.edges.layer) is not self._followed:
            self._followed = layer
            self.edges.offer(layer)

    def _refresh(self) -> None:
        self.form.value, latest = self.scorer.settings, self.scorer.latest
        self.apply.enabled = self.save_button.enabled = latest is not None
        if latest is not self._described:
            self._described = latest
            self.status.say(OUT_OF_DATE if latest is None else _summary(latest.evaluation))
            if latest is None:
                self.plot.native.hide()
            else:
                self.plot.show_pixels(latest.plot)

    def _require_scores(self) -> Scored:
        if self.scorer.latest is None:
            raise SketchEdgesError("There are no scores yet. Press Evaluate first.")
        return self.scorer.latest

    def _start(self) -> None:
        layer, truth = self.edges.require(), self.truth.require()
        view, complete, settings = view_behind(self.workspace, layer), not self.limited.value, self.scorer.settings
        results, owner = view.settled(), image_of(self.viewer, truth)
        if not view.is_map and owner is not None and owner not in view.image_layers:
            raise SketchEdgesError(
                f'"{truth.name}" annotates "{owner.name}", but the edges are those of "{view.layer.name}". '
                "Choose a truth and edges of the same image."
            )
        drawn, covered = strokes_in(view.frame, truth, self.kind.value), view.frame.cropped(results.inputs.window)
        if owner is None and not result_layers.role_of(truth):
            attach(truth, view.frame)
        area = covered.cropped(area_of(self.viewer, covered, self.area.value))
        window = area.overlap(view.frame.cropped(drawn.window or view.frame.window), "The edges and the truth").window
        with_regions = "regions" in view.wanted and truth is not view.regions.layer

        def work(progress: Progress) -> Scored:
            evaluation = score(
                results, drawn, window, settings, complete=complete, with_regions=with_regions, progress=progress
            )
            return Scored(view, evaluation, plot_of(evaluation.scores))

        self.jobs.start("Scoring", work, self._show, [layer, truth, view.layer])

    def _show(self, scored: Scored) -> str:
        self.scorer.show(scored)
        self.reveal(self.status)
        return _summary(scored.evaluation)

    def _apply(self) -> str:
        scored = self._require_scores()
        view, threshold = scored.view, scored.evaluation.scores.threshold
        self.workspace.select(view)
        self.workspace.adjust(replace(self.workspace.settings, threshold=threshold))
        view.run("edges")
        return f"The edges are now shown at threshold {threshold:.2f}."

    def _ask(self) -> str | None:
        path = self.ask_to_save("Save the scores", "scores", {".csv": "Table", ".png": "Plot", ".svg": "Vector plot"})
        return self.save(path) if path else None


def _summary(evaluation: Evaluation) -> str:
    scores = evaluation.scores
    text = (
        f"F {scores.ods:.3f} at threshold {scores.threshold:.2f} (precision {scores.best_precision:.2f}, recall "
        f"{scores.best_recall:.2f}). Hits are green, misses blue and false alarms red."
    )
    if objects := evaluation.objects:
        text += (
            f" Regions: F1 {objects.f1:.3f} at IoU {objects.iou:g}, with {objects.splits} split and "
            f"{objects.merges} merged of {objects.true}, and an adapted Rand error of {objects.rand_error:.3f}."
        )
    return text + " The model was also trained on this image, so expect less on others." * evaluation.was_trained_on


def _can_be_truth(layer: Layer) -> bool:
    return can_annotate(layer) and result_layers.role_of(layer) in (None, "regions", "contours")


def _is_truth(layer: Layer) -> bool:
    return isinstance(layer, Labels | Shapes) and result_layers.role_of(layer) is None and not notes(layer).get("masks")


def warm_up() -> None:
    line = np.eye(16, dtype=np.float32)
    # Two levels, so that one threshold goes on from the matches of another.
    plot_of(evaluate([line * np.where(np.arange(16), 1, 0.5)], [line]))
