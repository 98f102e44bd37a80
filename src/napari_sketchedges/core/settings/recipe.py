"""The recipe of a model: every size and switch of the pipeline. A model file stores its own."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from ..errors import SketchEdgesError
from .options import Settings, option

MIN_SAMPLES = 16


@dataclass(frozen=True, kw_only=True)
class ChannelSettings(Settings):
    """The channels that the forest reads."""

    shrink: Literal[1, 2] = option(2, "Channels are this many times coarser than the image.")
    normalise: bool = option(True, "Divide the gradients by their local mean.")
    ridges: bool = option(False, "Add Hessian eigenvalues, which tell lines from steps, for each image channel.")


@dataclass(frozen=True, kw_only=True)
class ForestSettings(Settings):
    """The token forest."""

    patch: int = option(32, "Side of the patch that a tree reads, in pixels.", min=4, max=64)
    cells: int = option(5, "Self-similarity compares a grid of this many cells a side; 0 for none.", min=0, max=7)
    cell: int = option(12, "Side of a cell, in pixels. Cells may overlap.", min=2, max=32)
    tokens: int = option(6, "Kinds of boundary patch; 1 is plain edge against background.", min=1, max=256)
    off_centre: int = option(2, "A token's boundary may pass this far from the centre, in pixels.", min=0, max=16)
    output: int = option(16, "Side of the boundary patch that a leaf paints, in pixels.", min=1, max=32)
    focus: float = option(2.0, "Power that narrows the blurred mean patch of a leaf.", min=1.0, max=4.0, step=0.1)
    shapes: int = option(
        2048, "Up to so many leaves each paint their own patch. More share at most 1024.", min=1, max=16384
    )
    stride: Literal[1, 2, 4] = option(2, "Pixels between the places where trees are walked.")
    trees: int = option(8, "Number of trees.", min=1, max=64)
    alternate: bool = option(True, "Walk each tree at every other place only, like a checkerboard.")
    samples: int = option(
        400_000, "Patches that each tree learns from, half of them background.", min=MIN_SAMPLES, max=10**7
    )
    features: int = option(1000, "Random features that each tree may use.", min=1, max=10**5)
    tries: int = option(32, "Random features that each split chooses from.", min=1, max=10**5)
    leaf: int = option(8, "Fewest patches in a leaf.", min=1, max=10**4)
    octaves: int = option(1, "Scales at which the forest runs, each half the one before.", min=1, max=3)
    coarse_share: float = option(0.4, "Weight of each scale against the next finer one.", min=0.0, max=1.0, step=0.05)
    sharpen: float = option(0.0, "How much the image's gradient sharpens the map.", min=0.0, max=1.0, step=0.05)
    blur: float = option(1.0, "Smoothing of the map before suppression, in pixels.", min=0.0, max=8.0, step=0.1)
    junctions: bool = option(False, "Close the small gaps that suppression leaves where edges meet.")
    orientations: int = option(2, "Flips and quarter turns of each image to learn from.", min=1, max=8)


@dataclass(frozen=True, kw_only=True)
class BoosterSettings(Settings):
    """The edgel booster."""

    directions: int = option(32, "Dimensions kept of the SIFT descriptors; 0 for no descriptors.", min=0, max=128)
    projection: Literal["save", "pca", "pursuit"] = option(
        "save", "How the descriptors are reduced. Pursuit mixes in the other features, and needs a large data set."
    )
    scales: bool = option(True, "Use the forest's output at each of its scales.")
    finest_bin: Literal[2, 4] = option(2, "Pixels a bin of the finest SIFT descriptor. Each of the others doubles it.")
    descriptors: int = option(3, "SIFT descriptors of each channel, an octave apart.", min=0, max=3)
    context: Literal["none", "near", "wide", "full"] = option(
        "full",
        "How the two sides differ: near, within 8 pixels; wide, within 16; full, within 32, with the layout of the "
        "edges around even in the first pass.",
    )
    floor: float = option(
        0.06, "The forest's probability below which the gradient proposes edgels.", min=0.01, max=0.5, step=0.01
    )
    stride: Literal[1, 2, 4, 8] = option(1, "Pixels along an edge between the edgels that are scored.")
    passes: int = option(2, "Each pass after the first also sees the layout of the scores so far.", min=1, max=3)
    rounds: int = option(300, "Trees in each pass.", min=1, max=5000)
    depth: int = option(6, "Depth of each tree.", min=1, max=7)
    shrinkage: float = option(0.15, "Share of each tree's step that is taken.", min=0.001, max=1.0, step=0.001)
    cap: bool = option(True, "MadaBoost: no edgel's weight grows past its first.")
    rows: int = option(30_000, "Edgels, drawn by weight, that shape each tree.", min=16, max=10**7)
    tries: int = option(24, "Random features that each split chooses from.", min=1, max=10**4)
    smoothing: int = option(0, "Times that each score is averaged with its neighbours along the edge.", min=0, max=8)
    orientations: int = option(1, "Flips and quarter turns of each image to learn from.", min=1, max=8)
    tolerance: float = option(
        3.0, "An edgel is right this near a true boundary, in pixels.", min=1.0, max=16.0, step=0.1
    )

    @property
    def is_pursued(self) -> bool:
        return self.projection == "pursuit" and self.directions > 0

    @property
    def sift_levels(self) -> range:
        """How often the image is halved for each descriptor."""
        first = self.finest_bin // 4
        return range(first, first + self.descriptors)


@dataclass(frozen=True, kw_only=True)
class PretrainedSettings(Settings):
    """The booster's descriptors from a frozen network, DINOv2."""

    last_layer: int = option(9, "The network runs as far as this layer.", min=1, max=12)
    first_layer: int = option(3, "No layer before this one is read.", min=1, max=12)
    layer_step: int = option(1, "Read every so many layers, counting back from the last.", min=1, max=12)
    stride: Literal[7, 14] = option(
        14, "Pixels a token. At 7 the network sees the image enlarged, in 4 times the time."
    )
    components: int = option(128, "Principal components kept of each token.", min=1, max=256)
    penalty: float = option(1000.0, "Ridge penalty of the edgels' probe, in samples.", min=1.0, max=1e6, step=1.0)
    head_start: float = option(
        0.0, "Boosting starts from the forest's log-odds plus the probe, over this range.", min=0.0, max=30.0, step=0.5
    )
    paints: bool = option(True, "Each token also paints the boundaries round it. This needs complete annotation.")

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(range(self.last_layer, self.first_layer - 1, -self.layer_step))[::-1]


@dataclass(frozen=True, kw_only=True)
class InteriorSettings(Settings):
    """The classifier of inside and outside."""

    separate: bool = option(
        False,
        "Objects lie apart, so it also draws their rims and parts those that touch. Otherwise it votes on each region.",
    )
    passes: int = option(1, "Each pass after the first also sees the maps so far.", min=1, max=6)
    coarse: int = option(0, "So many of the first passes run at half the resolution, for a wider view.", min=0, max=5)
    rounds: int = option(30, "Trees for each map in each pass.", min=1, max=2000)
    depth: int = option(4, "Depth of each tree.", min=1, max=7)
    shrinkage: float = option(0.2, "Share of each tree's step that is taken.", min=0.001, max=1.0, step=0.001)
    samples: int = option(50_000, "Pixels that each pass learns from.", min=1000, max=10**7)
    rows: int = option(4000, "Pixels, drawn by weight, that shape each tree.", min=16, max=10**7)

    @property
    def maps(self) -> int:
        return 1 + self.separate


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A forest and, optionally, a booster and a classifier of inside and outside.

    Attributes
    ----------
    channels : ChannelSettings
        What the forest reads.
    forest : ForestSettings
        The first stage.
    booster : BoosterSettings or None
        The second stage, if there is one.
    interior : InteriorSettings or None
        What tells objects from the background, if anything does.
    pretrained : PretrainedSettings or None
        The booster's descriptors from a frozen network, if it has any. That needs a download, once.
    also_grey : bool
        A colour model learns from grey copies of its images too, and then takes grey input.
    either_polarity : bool
        A grey model learns bright lines or objects, and inverts an image where they are dark.
    learn_merge : bool
        Also learn which walls between regions are real. That is kept only if it helps on held-out annotation.
    calibrate : bool
        Each half of the trees learns from half of the annotation, and the other half calibrates the map.
    """

    channels: ChannelSettings = field(default_factory=ChannelSettings)
    forest: ForestSettings = field(default_factory=ForestSettings)
    booster: BoosterSettings | None = None
    interior: InteriorSettings | None = None
    pretrained: PretrainedSettings | None = None
    also_grey: bool = False
    either_polarity: bool = False
    learn_merge: bool = False
    calibrate: bool = False

    def __post_init__(self) -> None:
        switches = self.also_grey, self.either_polarity, self.learn_merge, self.calibrate
        if not all(isinstance(switch, bool) for switch in switches):
            raise SketchEdgesError("also_grey, either_polarity, learn_merge and calibrate must each be true or false.")
        if self.learn_merge and self.finds_separate_objects:
            raise SketchEdgesError("Separate objects are parted by their rims, so learn_merge must be false for them.")
        forest, shrink = self.forest, self.channels.shrink
        if not shrink <= forest.stride <= forest.output:
            raise SketchEdgesError(
                f"stride must be from shrink ({shrink}) to output ({forest.output}), not {forest.stride}."
            )
        if forest.cells > forest.patch // shrink:
            raise SketchEdgesError(
                f"cells must be at most patch / shrink ({forest.patch // shrink}), not {forest.cells}."
            )
        if forest.alternate and forest.trees % 2:
            raise SketchEdgesError(
                f"Trees that alternate come in pairs, so their number must be even, not {forest.trees}."
            )
        if self.calibrate and forest.trees % (2 + 2 * forest.alternate):
            raise SketchEdgesError(
                f"To calibrate, each half of the trees is a forest, so {forest.trees} are too few or too many."
            )
        if self.booster and not (self.booster.directions or self.booster.scales or self.booster.context != "none"):
            raise SketchEdgesError("A booster needs at least one of directions, scales and context.")
        if self.booster and self.booster.directions and not (self.booster.descriptors or self.booster.is_pursued):
            raise SketchEdgesError("With no descriptors there is nothing to reduce, so directions must be 0.")
        if self.pretrained and not (self.booster and self.pretrained.layers):
            raise SketchEdgesError("Pretrained descriptors need a booster, and a first_layer of at most last_layer.")
        if self.interior and self.interior.coarse >= self.interior.passes:
            raise SketchEdgesError(
                f"coarse must be less than passes ({self.interior.passes}), not {self.interior.coarse}."
            )

    @property
    def finds_separate_objects(self) -> bool:
        return self.interior is not None and self.interior.separate

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Invert `to_dict`. What is left out takes its default."""
        groups = {
            "channels": ChannelSettings,
            "forest": ForestSettings,
            "booster": BoosterSettings,
            "interior": InteriorSettings,
            "pretrained": PretrainedSettings,
        }
        try:
            given = {name: value for name, value in dict(values).items() if value is not None}
            return cls(**{name: groups[name](**value) if name in groups else value for name, value in given.items()})
        except SketchEdgesError:
            raise
        except (TypeError, ValueError) as error:
            raise SketchEdgesError(f"This is not a recipe: {error}.") from error
