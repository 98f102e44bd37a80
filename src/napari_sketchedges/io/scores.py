"""Saving scores as tables and as a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from ..evaluation import ObjectScores, Scores
from ..evaluation.plot import draw_curves
from .tables import write_table

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def write_scores_csv(path: str | Path, scores: Scores) -> None:
    """Write the curve: precision, recall and F at each threshold.

    Parameters
    ----------
    path : str or Path
        The CSV file.
    scores : Scores
        As `evaluate` gives them.

    Examples
    --------
    >>> import numpy as np
    >>> from napari_sketchedges import evaluate
    >>> scores = evaluate([np.eye(20)], [np.eye(20, dtype=bool)])
    >>> write_scores_csv("curve.csv", scores)
    >>> Path("curve.csv").read_text("utf-8-sig").splitlines()[0]
    'threshold,precision,recall,f'
    """
    write_table(
        path, {"threshold": scores.thresholds, "precision": scores.precision, "recall": scores.recall, "f": scores.f}
    )


def write_image_scores_csv(path: str | Path, scores: Scores, names: Sequence[str]) -> None:
    """Write each image's best threshold, and its precision, recall and F there. Each plane of a stack needs a name."""
    images = scores.per_image
    write_table(
        path,
        {
            "image": names,
            "threshold": [image.threshold for image in images],
            "precision": [image.best_precision for image in images],
            "recall": [image.best_recall for image in images],
            "f": [image.ods for image in images],
        },
    )


def write_object_scores_csv(path: str | Path, scores: ObjectScores, names: Sequence[str]) -> None:
    """Write each image's counts and scores of objects. Each plane of a stack needs a name."""
    columns = ("true", "found", "matched", "f1", "splits", "merges", "rand_error")
    images = scores.per_image
    write_table(path, {"image": names, **{name: [getattr(image, name) for image in images] for name in columns}})


def write_scores_plot(path: str | Path, curves: Mapping[str, Scores]) -> None:
    """Write the precision-recall curves of named results as PNG, SVG or PDF.

    Parameters
    ----------
    path : str or Path
        Its suffix chooses the format.
    curves : dict of str to Scores
        Each name goes in the legend.

    Examples
    --------
    >>> import numpy as np
    >>> from napari_sketchedges import evaluate
    >>> scores = evaluate([np.eye(20)], [np.eye(20, dtype=bool)])
    >>> write_scores_plot("curve.svg", {"mine": scores})
    >>> Path("curve.svg").exists()
    True
    """
    if Path(path).suffix.lower() not in PLOT_SUFFIXES:
        raise SketchEdgesError(f'A plot is saved as {", ".join(PLOT_SUFFIXES)}, but the name is "{Path(path).name}".')
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 5), layout="constrained")
    draw_curves(figure.add_subplot(), curves)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=150)
