"""Precision-recall curves, on any Matplotlib axes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from .scores import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_curves(axes: "Axes", curves: Mapping[str, Scores]) -> None:
    """Draw each named result's curve, with a dot at its best threshold, over lines of equal F."""
    for f in np.arange(1, 10) / 10:
        recall = np.linspace(f / (2 - f), 1, 100)
        axes.plot(recall, f * recall / (2 * recall - f), color="grey", alpha=0.3, linewidth=0.6)
    lines = []
    for scores in curves.values():
        # Precision means nothing at a threshold that detects nothing.
        detects = scores.counts[..., 3].any(axis=0)
        lines += axes.plot(scores.recall[detects], scores.precision[detects], linewidth=2, clip_on=False)
        axes.plot(scores.best_recall, scores.best_precision, "o", color=lines[-1].get_color(), clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision", aspect="equal")
    labels = [f"F = {scores.ods:.3f}  {name}" for name, scores in curves.items()]
    for text in axes.legend(lines, labels, loc="lower left", frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)  # A name with dollar signs is no formula.
