"""The Evaluate dock."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes

from ...annotations import Annotation
from ...core.arrays import ByteImage
from ...core.errors import SketchEdgesError
from ...core.progress import Progress
from ...core.settings.evaluation import EvaluateSettings
from ...core.tiling import tiles, within
from ...edges.detection.viewing import THIN
from ...edges.training.fingerprints import was_trained_on
from ...evaluation import FALSE_ALARM, HIT, MISS, Scores, evaluate, match_map
from ...evaluation.plot import draw_curves
from ...io.scores import write_scores_csv, write_scores_plot
from ..controls.edges import EdgeMaps, EdgePicker, edges_of, own_edges
from ..controls.panel import Panel
from ..controls.pickers import LayerPicker, area_box, area_of
from ..controls.picture import Picture
from ..layers import results
from ..layers.annotating import Painted, can_annotate, image_of, painted_on
from ..layers.frames import Frame
from ..layers.notes import notes
from .painting import kind_box

MATCH_COLOURS = {HIT: "#2ee66b", MISS: "#3d8bff", FALSE_ALARM: "#ff4b33"}
INK = "#7f8894"
"""A grey that reads on both themes."""


@dataclass(frozen=True)
class Verdict:
    edges: EdgeMaps
    area: Frame
    scores: Scores
    matches: ByteImage
    plot: ByteImage
    was_trained_on: bool


class EvaluateWidget(Panel):
    """Scores an edge map against true boundaries."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose edges, and the truth to compare them with. Then press Evaluate.")
        self.verdict: Verdict | None = None
        self._scored: EdgeMaps | None = None
        """The result behind the verdict, before any corrections by hand."""
        self.edges = EdgePicker(self)
        missing = "There is no truth to compare with. Paint some in Train, or open a mask, and choose it as Truth."
        self.truth = LayerPicker(self, "Truth", "Labels, Shapes, or an opened mask.", missing, _can_be_truth, _is_truth)
        self.kind = kind_box()
        self.area = area_box()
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
        self.apply.enabled = self.save_button.enabled = False
        self.stale_when(
            *(each.changed for each in (self.edges, self.truth, self.kind, self.area, self.limited, self.form))
        )
        self.truth.changed.connect(self._on_truth)
        self._on_truth()
        self.warm_up(warm_up)

    def save(self, path: str | Path) -> str:
        assert self.verdict is not None
        if Path(path).suffix.lower() == ".csv":
            write_scores_csv(path, self.verdict.scores)
        else:
            write_scores_plot(path, {self.verdict.area.layer.name: self.verdict.scores})
        return f'Saved "{path}".'

    def _on_truth(self) -> None:
        if self.truth.layer is not None:
            self.kind.value = notes(self.truth.layer).get("kind", "outlines")

    def _start(self) -> None:
        layer, truth = self.edges.require(), self.truth.require()
        edges, kind, complete, settings = edges_of(layer), self.kind.value, not self.limited.value, self.form.value
        owner = image_of(self.viewer, truth)
        if edges.source and owner is not None and owner not in edges.source.layers:
            raise SketchEdgesError(
                f'"{truth.name}" annotates "{owner.name}", but the edges are those of "{edges.frame.layer.name}". '
                "Choose a truth and edges of the same image."
            )
        painted = painted_on(edges.frame, truth, kind)
        area = area_of(self.viewer, edges.frame, self.area.value).overlap(painted.frame, "The edges and the truth")
        scored = own_edges(layer)
        self.jobs.start(
            "Scoring",
            lambda progress: _judge(edges, area, painted, kind, complete, settings, progress),
            lambda verdict: self._show(verdict, scored),
            [layer, truth, area.layer],
        )

    def _show(self, verdict: Verdict, scored: EdgeMaps | None) -> str:
        self.verdict, self._scored, scores = verdict, scored, verdict.scores
        self.apply.enabled = self.save_button.enabled = True
        self.plot.show_pixels(verdict.plot)
        colours = results.palette(*(MATCH_COLOURS[label] for label in sorted(MATCH_COLOURS)))
        results.show(self.viewer, verdict.area, "matches", Labels, verdict.matches, colormap=colours, opacity=1)
        results.spotlight(self.viewer, verdict.area.layer, "matches")
        self.reveal(self.status)
        caution = " The model was also trained on this image, so expect less on others." * verdict.was_trained_on
        return (
            f"F {scores.ods:.3f} at threshold {scores.threshold:.2f} (precision {scores.best_precision:.2f}, recall "
            f"{scores.best_recall:.2f}). Hits are green, misses blue and false alarms red.{caution}"
        )

    def _apply(self) -> str:
        assert self.verdict is not None
        edges, area, threshold = self.verdict.edges, self.verdict.area, self.verdict.scores.threshold
        if area.layer not in self.viewer.layers:
            raise SketchEdgesError(f'Layer "{area.layer.name}" has been deleted. Evaluate again.')
        if edges.role is None:
            edges = EdgeMaps(area, (edges.read(THIN, area),) * 2, role="thin edges")
        elif results.content_of(self.viewer, area.layer, edges.role) not in (None, edges, self._scored):
            raise SketchEdgesError("The edges have changed since they were scored. Evaluate again.")
        edges.set_threshold(self.viewer, threshold)
        return f"The edges are now shown at threshold {threshold:.2f}."

    def _ask(self) -> str | None:
        path = self.ask_to_save("Save the scores", "scores", {".csv": "Table", ".png": "Plot", ".svg": "Vector plot"})
        return self.save(path) if path else None


def _can_be_truth(layer: Layer) -> bool:
    return can_annotate(layer) and not own_edges(layer) and results.role_of(layer) != "matches"


def _is_truth(layer: Layer) -> bool:
    return isinstance(layer, Labels | Shapes) and results.role_of(layer) is None


def _judge(
    edges: EdgeMaps,
    area: Frame,
    painted: Painted,
    kind: str,
    complete: bool,
    settings: EvaluateSettings,
    progress: Progress,
) -> Verdict:
    annotation = Annotation.of(painted.read(), kind, painted.frame.shape, complete=complete)
    planes = [
        plane
        for plane in tiles(area.window, area.shape[-2:])
        if annotation.painted(within(plane, painted.frame.window)).any()
    ]
    if not planes:
        raise SketchEdgesError("Scoring needs true boundaries, but nothing is painted where these edges lie.")
    thin = [edges.read(THIN, area.cropped(plane), progress).reshape(area.shape[-2:]) for plane in planes]
    truths = [annotation.truth(within(plane, painted.frame.window)) for plane in planes]
    scores = evaluate(thin, truths, settings=settings, progress=progress)
    matches = np.zeros(area.shape, np.uint8)
    for plane, strength, truth in zip(planes, thin, truths, strict=True):
        matches[within(plane, area.window)] = match_map(strength, truth, scores.threshold, settings)
    is_seen = bool(edges.model and edges.source and was_trained_on(edges.model.provenance, edges.source.planes, planes))
    return Verdict(edges, area, scores, matches, _plot(scores), is_seen)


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
