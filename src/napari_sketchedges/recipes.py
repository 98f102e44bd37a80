"""Choosing a recipe to suit the amount of annotation."""

from collections.abc import Sequence

from .examples import Example
from .settings.recipe import BoosterSettings, ChannelSettings, ForestSettings, Recipe


def choose_recipe(quality: str, examples: Sequence[Example]) -> Recipe:
    forest = ForestSettings(
        patch=20, cells=5, tokens=12, off_centre=2, output=8, trees=8, alternate=False, shapes=8192,
        samples=4000 if quality == "preview" else 30000, features=300, tries=16, leaf=6, orientations=8,
    )
    booster = BoosterSettings(passes=1, rounds=100, depth=3, directions=8, rows=3000, tolerance=2.5)
    return Recipe(
        channels=ChannelSettings(ridges=True, normalise=False), forest=forest, booster=booster if quality == "accurate" else None
    )
