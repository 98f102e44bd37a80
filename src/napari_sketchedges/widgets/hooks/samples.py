"""The Open Sample menu: images that scikit-image ships, and synthetic cells. None needs a download."""

import numpy as np
from skimage import data

from ...synthetic import sample_cells
from ..layers.notes import KEY
from .readers import LayerData


def coffee() -> list[LayerData]:
    return [(data.coffee(), {"name": "coffee"}, "image")]


def astronaut() -> list[LayerData]:
    return [(data.astronaut(), {"name": "astronaut"}, "image")]


def coins() -> list[LayerData]:
    return [(data.coins(), {"name": "coins"}, "image")]


def gravel() -> list[LayerData]:
    return [(data.gravel(), {"name": "gravel"}, "image")]


def synthetic_cells() -> list[LayerData]:
    image, labels, _ = sample_cells()
    truth = {"name": "synthetic cells truth", "visible": False, "metadata": {KEY: {"kind": "regions"}}}
    return [(image, {"name": "synthetic cells"}, "image"), (labels.astype(np.uint16), truth, "labels")]
