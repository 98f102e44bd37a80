"""A model: a forest, optionally a booster and a base, and what it expects of an image."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from ..core.errors import SketchEdgesError
from ..core.image.intensity import ScaledImage
from ..core.image.planes import MAX_CHANNELS
from ..core.settings.detection import MAX_SCALE, MIN_SCALE
from ..core.settings.recipe import Recipe
from .calibration import Curve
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


@dataclass(frozen=True, kw_only=True)
class Base:
    """The model that another was built on, and how that one uses it."""

    model: "Model"
    weight: float = 1.0
    """Its share of the map. The rest comes from the trees that learnt from the annotation."""
    dark: bool = False
    """The lines or objects are dark, for a base that finds both kinds."""
    channel: int | None = None
    """The one that it reads among those of the other model, if it does not read them all."""
    usual_scale: float = 1.0
    """Its automatic scale on the training images. Where it finds another, the magnification has changed."""
    familiar: list[list[float]] | None = None
    """The looks of the training images, if the base is to be used alone on any image that is unlike them all."""

    def reads(self, image: ScaledImage) -> ScaledImage:
        """Its part of an image that the other model reads."""
        planes = image.planes
        if self.channel is None or len(planes.channels) == 1:
            return image
        return replace(image, planes=replace(planes, channels=(planes.channels[self.channel],), is_colour=False))

    def check(self, model: "Model") -> None:
        """Refuse values that make no sense. The base's own model is checked as it is read."""
        is_sound = 0 < self.weight <= 1 and self.usual_scale > 0 and isinstance(self.dark, bool)
        is_sound &= all(type(value) is float for looks in self.familiar or () for value in looks)
        if not is_sound or self.channel not in (None, *range(model.input.count)) or isinstance(self.channel, float):
            raise SketchEdgesError("the way that it uses its base makes no sense")
        given, expected = model.input.count if self.channel is None else 1, self.model.input
        # Grey is repeated for a base that expects colour, and colour is averaged for one that expects grey.
        if given != expected.count and not (given == 1 and expected.colour) and (given, expected.count) != (3, 1):
            raise SketchEdgesError(f"its base expects {expected.count} channels, and would be given {given}")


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
    base : Base or None
        The model that it was built on, whole, and that one's share of the map.
    curve : Curve or None
        The calibration of the map.
    scale : float
        The scale at which it works on images like those that it learnt from.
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
    base: Base | None = field(default=None, repr=False)
    curve: Curve | None = field(default=None, repr=False)
    scale: float = 1.0
    threshold: float
    title: str
    description: str
    provenance: dict[str, Any] = field(repr=False)

    @property
    def layers(self) -> list["Model"]:
        """Itself, its base, and so on."""
        return [self, *(self.base.model.layers if self.base else ())]

    @property
    def merge_in_use(self) -> WallClassifier | None:
        """Its own learned merge, or else that of its base."""
        return next((layer.merge for layer in self.layers if layer.merge), None)

    @property
    def is_pretrained(self) -> bool:
        """Whether it reads the pretrained network, which has to be downloaded once."""
        return any(layer.recipe.pretrained for layer in self.layers)

    def check(self) -> None:
        """Raise an error, worded to follow "because", unless every part fits the others."""
        count, colour, channels = self.input.count, self.input.colour, self.input.channels
        is_choice = channels is None or (len(channels) == count and all(type(c) is int and c >= 0 for c in channels))
        if type(count) is not int or not 1 <= count <= MAX_CHANNELS or (colour and count != 3) or not is_choice:
            raise SketchEdgesError("the channels that it expects make no sense")
        kinds = (self.title, str), (self.description, str), (self.provenance, dict), (self.threshold, float)
        if not all(isinstance(value, kind) for value, kind in kinds) or not 0 <= self.threshold <= 1:
            raise SketchEdgesError("its title, description, provenance or threshold is of the wrong kind")
        if not MIN_SCALE <= self.scale <= MAX_SCALE:
            raise SketchEdgesError("its scale is out of range")
        self.forest.check(feature_count(count, self.recipe), self.recipe.forest)
        if self.booster and self.recipe.booster:
            self.booster.check(count, self.recipe.booster)
        if self.booster and self.recipe.pretrained:
            if self.booster.readout is None:
                raise SketchEdgesError("it lacks the readout that its recipe names")
            self.booster.readout.check(self.recipe.pretrained)
        if self.recipe.interior and self.interior is None:
            raise SketchEdgesError("it lacks the interior that its recipe names")
        for name in OPTIONAL_PARTS:
            if (part := getattr(self, name)) is not None:
                part.check(self)


OPTIONAL_PARTS = tuple(part.name for part in fields(Model) if part.default is None)
"""The fields that default to None. Each holds a dataclass with a method `check(model)`: see `model_parts`."""
