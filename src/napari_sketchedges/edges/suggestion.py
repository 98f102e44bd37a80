"""Choosing the bundled model that suits an image, by a linear classifier on how a few probes look."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, ImageLike
from ..core.image.intensity import scale_image
from ..core.image.looks import describe_looks
from ..core.settings.detection import DEFAULT_MODEL

WEIGHTS_FILE = Path(__file__).with_name("models") / "suggestion.json"
REASONS = {
    "accurate": "It looks like a photograph.",
    "membranes": "It looks like cells or grains, parted by thin lines.",
    "objects": "It looks like separate objects on a background.",
}


class Suggestion(NamedTuple):
    """A bundled model, and why it was chosen.

    Attributes
    ----------
    model : str
        Its name, for `load_model` or `segment`.
    reason : str
        One short sentence about the image.
    """

    model: str
    reason: str


def suggest_model(
    image: ImageLike, *, channel_axis: int | None = None, channels: Sequence[int] | None = None
) -> Suggestion:
    """Name the bundled model that suits an image best. It reads a few small windows, however large the image is.

    One is always named, even where none suits and a model has to be trained.

    Parameters
    ----------
    image : array
        As for `detect_edges`.
    channel_axis : int, optional
        As for `detect_edges`.
    channels : sequence of int, optional
        As for `detect_edges`. Several are judged by their mean.

    Returns
    -------
    Suggestion
        "accurate", "membranes" or "objects", and the reason.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.synthetic import sample_cells
    >>> se.suggest_model(sample_cells().image)
    Suggestion(model='membranes', reason='It looks like cells or grains, parted by thin lines.')
    """
    return suggestion_for(describe_looks(scale_image(image, channel_axis, channels)))


def suggestion_for(looks: Array | None) -> Suggestion:
    """From what `describe_looks` gives."""
    if looks is None:
        return Suggestion(DEFAULT_MODEL, "It shows too little to judge by.")
    name = max(REASONS, key=lambda name: _weights()[name] @ np.append(looks, 1))
    return Suggestion(name, REASONS[name])


@cache
def _weights() -> dict[str, Array]:
    """For each model, a weight for each feature and then the intercept."""
    return {name: np.array(row) for name, row in json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")).items()}
