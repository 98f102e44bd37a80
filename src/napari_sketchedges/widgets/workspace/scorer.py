"""Keeping the latest scores, and the layer of their matches, for as long as they hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels
from psygnal import Signal

from ...analysis.scoring import Evaluation
from ...core.arrays import ByteImage
from ...core.errors import SketchEdgesError
from ...core.settings.evaluation import EvaluateSettings
from ...evaluation import FALSE_ALARM, HIT, MISS, Scores
from ...evaluation.plot import draw_curves
from ..layers import result_layers
from .view import View

ROLE = "matches"
MATCH_COLOURS = {HIT: "#2ee66b", MISS: "#3d8bff", FALSE_ALARM: "#ff4b33"}
INK = "#7f8894"
"""A grey that reads on both themes."""


@dataclass(frozen=True, eq=False)
class Scored:
    """An evaluation, whose it is, and its curve as a picture. That is slow to draw, so a job makes it."""

    view: View
    evaluation: Evaluation
    plot: ByteImage


class Scorer:
    """The settings of scoring and its latest result, which every Evaluate dock shows, and which outlast them."""

    changed = Signal()

    def __init__(self, views: Mapping[Any, View]) -> None:
        self._views = views
        self.settings = EvaluateSettings()
        self.latest: Scored | None = None

    def adjust(self, settings: EvaluateSettings) -> None:
        self.settings = settings
        self.changed.emit()

    def show(self, scored: Scored) -> None:
        if not self._holds(scored):
            raise SketchEdgesError("The results changed while they were scored. Evaluate again.")
        view, evaluation = scored.view, scored.evaluation
        if self.latest is not None and self.latest.view is not view:
            self._drop(self.latest)
        self.latest = scored
        colours = result_layers.palette(*(MATCH_COLOURS[label] for label in sorted(MATCH_COLOURS)))
        result = result_layers.Result(view, ROLE, view.frame.cropped(evaluation.window))
        result_layers.show(view.viewer, result, Labels, evaluation.matches, colormap=colours, opacity=1)
        result_layers.spotlight(view.viewer, view, ROLE)
        self.changed.emit()

    def drop_if_outdated(self) -> None:
        if self.latest is not None and not self._holds(self.latest):
            self._drop(self.latest)
            self.changed.emit()

    def _holds(self, scored: Scored) -> bool:
        return scored.view in self._views.values() and scored.evaluation.holds_for(scored.view.analysis.inputs)

    def _drop(self, scored: Scored) -> None:
        self.latest = None
        result_layers.hide(scored.view.viewer, scored.view, ROLE)


def plot_of(scores: Scores) -> ByteImage:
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
