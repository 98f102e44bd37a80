"""An image's candidate edgels, joined into curves."""

from dataclasses import dataclass
from typing import Self

from ...core.arrays import Array, FloatImage, Window
from ...core.settings.recipe import BoosterSettings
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
    def find(
        cls, probability: FloatImage, slopes: Slopes, settings: BoosterSettings, junctions: bool, window: Window | None
    ) -> Self:
        """Those in a window of the forest's map."""
        edgels = find_candidates(probability, slopes, settings.floor, junctions, window)
        strength = edgels.read(probability)
        following = link(edgels, strength)
        return cls(edgels, strength, following, Anchors.of(edgels, following, settings.stride))

    @classmethod
    def rescored(cls, edgels: Edgels, strength: FloatImage, anchors: Anchors) -> Self:
        """A link prefers the stronger neighbour, so new scores give new links. The anchors stay."""
        return cls(edgels, strength, link(edgels, strength), anchors)
