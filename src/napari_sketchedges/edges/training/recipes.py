"""Choosing a recipe to suit the amount of annotation."""

from collections.abc import Sequence
from math import log

import numpy as np

from ...annotations import Truth
from ...core.arrays import Window
from ...core.errors import advise
from ...core.image.intensity import ScaledImage
from ...core.settings.recipe import BoosterSettings, ChannelSettings, ForestSettings, Recipe
from ...core.settings.training import TrainSettings
from ..examples import Example, split_in_two

_FEW, _MANY = 2_000, 200_000
"""Pixels of boundary in a few minutes' strokes, and in a data set of fully outlined images."""
_FEWEST_TO_BOOST = 40
"""Pixels of boundary in each fold."""
_PREVIEW_AREA, _FULL_AREA = 600_000, 5_000_000
"""Pixels of image, over all orientations, for which channels are computed."""
_MOST_PIXELS = 2**24
"""Of grey image round the annotation. Each takes a few hundred bytes while training."""

Crop = tuple[ScaledImage, Window, Truth]


def choose_recipe(quality: str, examples: Sequence[Example]) -> Recipe:
    """Few strokes call for small patches, since a tree with few samples is misled by far pixels. More afford more."""
    plenty = float(np.clip(log(max(boundary_pixels(examples), 1) / _FEW) / log(_MANY / _FEW), 0, 1))

    def between(few: float, many: float) -> int:
        return round(few * (many / few) ** plenty)

    def orientations(budget: int) -> int:
        return int(np.clip(budget // sum(example.known.size for example in examples), 2, 8))

    channels = ChannelSettings(shrink=1, ridges=True)
    if quality == "preview":
        forest = ForestSettings(
            patch=9,
            cells=3,
            cell=3,
            tokens=8,
            output=8,
            focus=1.0,
            shapes=16384,
            trees=8,
            samples=3000,
            features=120,
            tries=10,
            leaf=3,
            octaves=2,
            coarse_share=0.3,
            junctions=True,
            orientations=orientations(_PREVIEW_AREA),
        )
        return Recipe(channels=channels, forest=forest)

    can_boost = quality == "accurate" and min(map(boundary_pixels, split_in_two(examples))) >= _FEWEST_TO_BOOST
    cell = between(3, 8)
    forest = ForestSettings(
        patch=3 * cell,
        cells=3 if cell < 5 else 5,
        cell=cell,
        tokens=12,
        output=8 if cell < 5 else 12,
        focus=1.0,
        shapes=16384 if plenty < 0.2 else 2048,
        trees=2 * between(8, 4),
        samples=between(4_000, 200_000),
        features=between(160, 500),
        tries=between(14, 22),
        leaf=between(3, 8),
        octaves=1 if can_boost and plenty < 0.5 else 2,
        coarse_share=0.25,
        junctions=True,
        orientations=orientations(between(_FULL_AREA, 10 * _FULL_AREA)),
    )
    booster = BoosterSettings(
        directions=between(8, 24),
        passes=1 if plenty < 0.7 else 2,
        rounds=between(20, 200),
        depth=between(3, 6),
        shrinkage=0.1,
        rows=between(3_000, 30_000),
        smoothing=3,
        orientations=2 if plenty < 0.5 else 1,
        tolerance=2.5,
    )
    return Recipe(channels=channels, forest=forest, booster=booster if can_boost else None)


def affordable(crops: list[Crop], channels: int, settings: TrainSettings) -> list[Crop]:
    """Keep a seeded draw of the annotated crops that fits in memory. Most annotations fit whole."""
    budget = _MOST_PIXELS * 4 // (3 + channels) // (8 if settings.quality == "preview" else 1)
    order = np.random.default_rng(settings.seed).permutation(len(crops))
    areas = np.cumsum([crops[index][2].known.size for index in order])
    kept = max(int(np.searchsorted(areas, budget, "right")), 1)
    if kept < len(crops) and settings.quality != "preview":
        share = areas[kept - 1] / areas[-1]
        message = f"There is more annotation than fits in memory, so the model learnt from a random {share:.0%} of it."
        advise(message)
    return [crops[index] for index in np.sort(order[:kept])]


def boundary_pixels(examples: Sequence[Example]) -> int:
    """The length of annotated boundary, as one person drew it."""
    return round(sum(np.count_nonzero(one.boundaries & one.known) / len(one.boundaries) for one in examples))
