"""An image's candidate edgels, joined into curves."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from ...core.arrays import Array, FloatImage, Window
from ...core.settings.recipe import Recipe
from ...core.threads import together
from ..tokens.forest import Forest
from ..tokens.maps import fuse_maps
from .anchors import Anchors
from .candidates import Edgels, Slopes, find_candidates
from .links import link


@dataclass(frozen=True)
class Curves:
    """The edgels, with a probability for each, the `link` that follows from those, and the few that are scored."""

    edgels: Edgels
    strength: FloatImage
    following: Array
    anchors: Anchors

    @classmethod
    def find(cls, image: FloatImage, maps: list[FloatImage], forest: Forest, recipe: Recipe, window: Window) -> Self:
        """Those in a window of the image, from the forest's `maps` at each scale."""
        settings = recipe.booster
        assert settings is not None
        probability, slopes = together(
            lambda: forest.probability(fuse_maps(maps, image, recipe)), partial(Slopes.of, image)
        )
        edgels = find_candidates(probability, slopes, settings.floor, recipe.forest.junctions, window)
        strength = edgels.read(probability)
        following = link(edgels, strength)
        return cls(edgels, strength, following, Anchors.of(edgels, following, settings.stride))

    @classmethod
    def rescored(cls, edgels: Edgels, strength: FloatImage, anchors: Anchors) -> Self:
        """A link prefers the stronger neighbour, so new scores give new links. The anchors stay."""
        return cls(edgels, strength, link(edgels, strength), anchors)
