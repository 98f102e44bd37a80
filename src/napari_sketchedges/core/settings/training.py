"""The few choices that a user makes when training."""

from dataclasses import dataclass
from typing import Literal, get_args

from .options import Settings, option

Kind = Literal["strokes", "outlines", "regions"]
KINDS: tuple[str, ...] = get_args(Kind)

AUTOMATIC = "auto"
"""In place of a base: training chooses one."""

UNPAINTED, BOUNDARY, NOT_BOUNDARY, BACKGROUND = 0, 1, 2, 3
"""The labels of strokes. `BACKGROUND` is outside every object. Once any is painted, `NOT_BOUNDARY` is inside one."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    """How a model is trained. Its sizes follow from the amount of annotation."""

    quality: Literal["accurate", "deep", "fast", "preview"] = option(
        "accurate",
        "accurate: a forest and a booster. deep: also a pretrained network where it helps, an 88 MB download. "
        "fast: a forest alone. preview: a small forest, for live feedback.",
    )
    complete: bool = option(
        False, "Every boundary is annotated, so that what is unpainted is background, not unknown.", advanced=True
    )
    snap: bool = option(
        True, "Move each stroke or outline on to the line beside it. Yours stays as it is.", advanced=True
    )
    seed: int = option(0, "The same seed and annotations give the same model.", min=0, max=2**31 - 1, advanced=True)
