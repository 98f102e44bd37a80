"""A model: a forest, optionally a booster, and what it expects of an image."""

from dataclasses import dataclass, field, fields
from typing import Any

from ..core.errors import SketchEdgesError
from ..core.image.planes import MAX_CHANNELS
from ..core.settings.recipe import Recipe
from .edgels.booster import Booster
from .interior.classifier import Interior
from .merge.classifier import WallClassifier
from .tokens.features import feature_count
from .tokens.forest import Forest


@dataclass(frozen=True)
class ModelInput:
    """The image channels that a model reads."""

    count: int
    colour: bool
    """They are red, green and blue."""
    channels: tuple[int, ...] | None = None
    """Which they are among an image's channels, if the model was trained on a choice of them."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A trained boundary detector. Get one from `load_model` or `train`.

    Attributes
    ----------
    recipe : Recipe
        Every size and switch that it was trained with.
    input : ModelInput
        The image channels that it reads.
    forest : Forest
        The first stage, which gives a dense map.
    booster : Booster or None
        The second stage, which re-scores that map's crests.
    interior : Interior or None
        What tells objects from the background, if the annotation showed any.
    merge : WallClassifier or None
        What says whether a wall between two regions is real. Without it, regions merge by the walls' strength.
    threshold : float
        A good level at which to call a thin edge a boundary.
    title, description : str
        What menus show.
    provenance : dict
        How it was trained, as JSON values.
    """

    recipe: Recipe = field(repr=False)
    input: ModelInput
    forest: Forest = field(repr=False)
    booster: Booster | None = field(repr=False)
    interior: Interior | None = field(default=None, repr=False)
    merge: WallClassifier | None = field(default=None, repr=False)
    threshold: float
    title: str
    description: str
    provenance: dict[str, Any] = field(repr=False)

    def check(self) -> None:
        """Raise an error, worded to follow "because", unless every part fits the others."""
        count, colour, channels = self.input.count, self.input.colour, self.input.channels
        is_choice = channels is None or (len(channels) == count and all(type(c) is int and c >= 0 for c in channels))
        if type(count) is not int or not 1 <= count <= MAX_CHANNELS or (colour and count != 3) or not is_choice:
            raise SketchEdgesError("the channels that it expects make no sense")
        kinds = (self.title, str), (self.description, str), (self.provenance, dict), (self.threshold, float)
        if not all(isinstance(value, kind) for value, kind in kinds) or not 0 <= self.threshold <= 1:
            raise SketchEdgesError("its title, description, provenance or threshold is of the wrong kind")
        self.forest.check(feature_count(count, self.recipe), self.recipe.forest)
        if self.booster and self.recipe.booster:
            self.booster.check(count, self.recipe.booster)
        if self.recipe.interior and self.interior is None:
            raise SketchEdgesError("it lacks the interior that its recipe names")
        for name in OPTIONAL_PARTS:
            if (part := getattr(self, name)) is not None:
                part.check(self)


OPTIONAL_PARTS = tuple(part.name for part in fields(Model) if part.default is None)
"""The fields that default to None. Each holds a dataclass with a method `check(model)`: see `model_parts`."""
