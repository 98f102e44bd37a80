"""Whether an image's lines are bright or dark.

Close up, the gap between two dark walls looks just like a bright wall. So a model with `either_polarity` learns bright
lines alone, and the question is settled once for the whole image.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import blur
from ...core.threads import in_threads
from ..model import Model
from ..tokens.maps import scale_maps

PROBES, PROBE_SIDE = 13, 176
_PROBES_TRIED = 3
_SURROUND_SIGMA = 4.0


def has_dark_lines(probes: Sequence[FloatImage], model: Model) -> bool:
    """Run the forest on the busiest probes, as they are and inverted, and see which gives the clearer lines."""
    busiest = sorted(probes, key=lambda pixels: -np.std(blur(pixels, 1.5) - blur(pixels, _SURROUND_SIGMA)))[
        :_PROBES_TRIED
    ]
    recipe = replace(model.recipe, forest=replace(model.recipe.forest, octaves=1))

    def clarity(pixels: FloatImage) -> float:
        (boundary,) = scale_maps(model.forest, pixels, False, recipe)
        return float((np.maximum(boundary - blur(boundary, _SURROUND_SIGMA), 0) ** 3).sum())

    bright, dark = np.reshape(list(in_threads(clarity, [*busiest, *(1 - pixels for pixels in busiest)])), (2, -1))
    return bool(dark.sum() > bright.sum())
