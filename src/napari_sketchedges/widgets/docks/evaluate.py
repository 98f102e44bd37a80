"""The Evaluate dock."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes

from ...analysis.drawings import Strokes
from ...analysis.results import Results, depends_on
from ...analysis.stages import voxel
from ...core.arrays import ByteImage, Window
from ...core.errors import SketchEdgesError
from ...core.progress import Progress
from ...core.settings.evaluation import EvaluateSettings
from ...core.tiling import shape_of, whole, within
from ...edges.training.fingerprints import was_trained_on
from ...evaluation import FALSE_ALARM, HIT, MISS, ObjectScores, Scores, evaluate, evaluate_objects, match_map
from ...evaluation.painted import is_complete_by_default, painted_planes
from ...evaluation.plot import draw_curves
from ...io.scores import write_scores_csv, write_scores_plot
from ..controls.edge_picker import can_be_edges, edge_box, view_behind
from ..controls.panel import Panel
from ..controls.pickers import Choice, LayerPicker
from ..controls.picture import Picture
from ..layers import result_layers
from ..layers.annotating import attach, can_annotate, image_of, strokes_in
from ..layers.areas import AREAS, area_of
from ..layers.notes import notes
from ..workspace.view import View
from .painting import kind_box

MATCH_COLOURS = {HIT: "#2ee66b", MISS: "#3d8bff", FALSE_ALARM: "#ff4b33"}
INK = "#7f8894"
"""A grey that reads on both themes."""
LINES = ("edges", "thin edges")


@dataclass(frozen=True)
class Evaluation:
    scored: Results
    window: Window
    scores: Scores
    matches: ByteImage
    plot: ByteImage
    was_trained_on: bool
    objects: ObjectScores | None
    """Of the regions, if there are any and the truth has objects."""


class EvaluateWidget(Panel):
    """Scores an edge map against true boundaries."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose edges, and the truth to compare them with. Then press Evaluate.")
        self.evaluation: Evaluation | None = None
        self._view: View | None = None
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
        self.mirror(self._refresh)
        self.warm_up(warm_up)

    def save(self, path: str | Path) -> str:
        assert self.evaluation is not None
        if Path(path).suffix.lower() == ".csv":
            write_scores_csv(path, self.evaluation.scores)
        else:
            write_scores_plot(path, {self.evaluation.scored.inputs.name: self.evaluation.scores})
        return f'Saved "{path}".'

    def _on_truth(self) -> None:
        if self.truth.layer is not None:
            self.kind.value = notes(self.truth.layer).get("kind", "outlines")
            self._on_kind()

    def _on_kind(self) -> None:
        is_painted_here = image_of(self.viewer, self.truth.layer) is not None
        is_complete = self.workspace.training.complete if is_painted_here else is_complete_by_default(self.kind.value)
        self.limited.value = not is_complete

    def _refresh(self) -> None:
        """Move to the edges that the other docks are on, and drop scores that the edges have outgrown."""
        current = self.workspace.current
        if (layer := current and current.edges.layer) is not self._followed:
            self._followed = layer
            self.edges.offer(layer)
        if self.evaluation and not self._is_up_to_date(self._view, self.evaluation):
            result_layers.hide(self.viewer, self._view, "matches")
            self.evaluation = self._view = None
            self.plot.native.hide()
            self.status.say("The results have changed since they were scored. Evaluate again.")
        self.apply.enabled = self.save_button.enabled = self.evaluation is not None

    def _is_up_to_date(self, view: View | None, evaluation: Evaluation) -> bool:
        if view is None or view not in self.workspace.views.values():
            return False
        stage = "edges" if evaluation.objects is None else "labels"
        return depends_on(stage, view.analysis.inputs) == depends_on(stage, evaluation.scored.inputs)

    def _start(self) -> None:
        layer, truth = self.edges.require(), self.truth.require()
        view, complete, settings = view_behind(self.workspace, layer), not self.limited.value, self.form.value
        scored, owner = view.settled(), image_of(self.viewer, truth)
        if not view.is_map and owner is not None and owner not in view.image_layers:
            raise SketchEdgesError(
                f'"{truth.name}" annotates "{owner.name}", but the edges are those of "{view.layer.name}". '
                "Choose a truth and edges of the same image."
            )
        drawn, covered = strokes_in(view.frame, truth, self.kind.value), view.frame.cropped(scored.inputs.window)
        if owner is None and not result_layers.role_of(truth):
            attach(truth, view.frame)
        area = covered.cropped(area_of(self.viewer, covered, self.area.value))
        window = area.overlap(view.frame.cropped(drawn.window or view.frame.window), "The edges and the truth").window
        has_regions = "regions" in view.wanted and truth is not view.regions.layer
        self.jobs.start(
            "Scoring",
            lambda progress: _evaluate(scored, window, drawn, complete, has_regions, settings, progress),
            lambda evaluation: self._show(view, evaluation),
            [layer, truth, view.layer],
        )

    def _show(self, view: View, evaluation: Evaluation) -> str:
        if not self._is_up_to_date(view, evaluation):
            raise SketchEdgesError("The results changed while they were scored. Evaluate again.")
        self.evaluation, self._view, scores = evaluation, view, evaluation.scores
        self.plot.show_pixels(evaluation.plot)
        colours = result_layers.palette(*(MATCH_COLOURS[label] for label in sorted(MATCH_COLOURS)))
        result = result_layers.Result(view, "matches", view.frame.cropped(evaluation.window))
        result_layers.show(self.viewer, result, Labels, evaluation.matches, colormap=colours, opacity=1)
        result_layers.spotlight(self.viewer, view, "matches")
        self._refresh()
        self.reveal(self.status)
        caution = " The model was also trained on this image, so expect less on others." * evaluation.was_trained_on
        objects = "" if evaluation.objects is None else _summary(evaluation.objects)
        return (
            f"F {scores.ods:.3f} at threshold {scores.threshold:.2f} (precision {scores.best_precision:.2f}, recall "
            f"{scores.best_recall:.2f}). Hits are green, misses blue and false alarms red.{objects}{caution}"
        )

    def _apply(self) -> str:
        assert self.evaluation is not None and self._view is not None
        view, threshold = self._view, self.evaluation.scores.threshold
        self.workspace.select(view)
        self.workspace.adjust(replace(self.workspace.settings, threshold=threshold))
        view.run("edges")
        return f"The edges are now shown at threshold {threshold:.2f}."

    def _ask(self) -> str | None:
        path = self.ask_to_save("Save the scores", "scores", {".csv": "Table", ".png": "Plot", ".svg": "Vector plot"})
        return self.save(path) if path else None


def _summary(objects: ObjectScores) -> str:
    return (
        f" Regions: F1 {objects.f1:.3f} at IoU {objects.iou:g}, with {objects.splits} split and "
        f"{objects.merges} merged of {objects.true}, and an adapted Rand error of {objects.rand_error:.3f}."
    )


def _can_be_truth(layer: Layer) -> bool:
    return can_annotate(layer) and result_layers.role_of(layer) in (None, "regions", "contours")


def _is_truth(layer: Layer) -> bool:
    return isinstance(layer, Labels | Shapes) and result_layers.role_of(layer) is None and not notes(layer).get("masks")


def _evaluate(
    scored: Results,
    window: Window,
    drawn: Strokes,
    complete: bool,
    has_regions: bool,
    settings: EvaluateSettings,
    progress: Progress,
) -> Evaluation:
    inputs = scored.inputs
    planes = painted_planes(
        drawn.covered, drawn.kind, drawn.window or whole(inputs.image.shape), window, complete=complete
    )
    if not planes or drawn.is_blank:
        raise SketchEdgesError("Scoring needs true boundaries, but nothing is painted where these edges lie.")
    sides = shape_of(window)[-2:]
    thin = [scored.thin_in(plane, progress).reshape(sides) for plane, _ in planes]
    masks = [~inputs.masked_image.left_out(plane).reshape(sides) for plane, _ in planes]
    scores = evaluate(thin, [truth for _, truth in planes], settings=settings, masks=masks, progress=progress)
    matches = np.zeros(shape_of(window), np.uint8)
    for (plane, truth), strength, mask in zip(planes, thin, masks, strict=True):
        matches[within(plane, window)] = match_map(strength, truth, scores.threshold, settings, mask)
    is_seen = inputs.model and was_trained_on(inputs.model, inputs.image, [plane for plane, _ in planes])
    objects = None
    # Strokes enclose nothing, and outlines of only some objects do not say what lies between them.
    if has_regions and (drawn.kind == "regions" or (drawn.kind == "outlines" and complete)):
        labels, cells = scored.labels(progress)[within(window, inputs.window)], np.asarray(drawn.pixels[window])
        options: dict[str, Any] = {"masks": ~inputs.masked_image.left_out(window), "volume": bool(voxel(inputs))}
        objects = evaluate_objects(labels, cells, drawn.kind, complete=complete, settings=settings, **options)
    return Evaluation(scored, window, scores, matches, _plot(scores), bool(is_seen), objects)


def _plot(scores: Scores) -> ByteImage:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    figure = Figure(figsize=(3.8, 2.7), dpi=160, facecolor="none")
    axes = figure.add_axes((0.16, 0.18, 0.8, 0.78), facecolor="none")
    draw_curves(axes, {"": scores})
    axes.set_aspect("auto")
    axes.tick_params(colors=INK)
    axes.spines[:].set_color(INK)
    for text in axes.findobj(Text):
        text.set_color(INK)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def warm_up() -> None:
    line = np.eye(16, dtype=np.float32)
    _plot(evaluate([line], [line]))
