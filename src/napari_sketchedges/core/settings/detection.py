"""Options of detection and of non-maximum suppression."""

from dataclasses import dataclass
from typing import Literal

from .options import Settings, option

BUNDLED_MODELS = ("accurate", "fast", "membranes", "objects", "deep")
DEFAULT_MODEL = "accurate"
MIN_SCALE, MAX_SCALE = 0.25, 8.0
MAX_TILE = 4096


def clip_scale(scale: float) -> float:
    """The nearest scale at which a model can work."""
    return float(min(max(scale, MIN_SCALE), MAX_SCALE))


@dataclass(frozen=True, kw_only=True)
class DetectSettings(Settings):
    """How a model is applied to an image."""

    scale: float = option(
        0.0,
        "Size of your structures against those the model learnt: 2 if twice as large.",
        min=MIN_SCALE,
        max=MAX_SCALE,
        step=0.05,
        label="Structure size",
        zero="automatic",
    )
    diameter: float = option(
        0.0,
        "Typical diameter of a cell, in pixels. It sets the scale, unless that is given.",
        min=4.0,
        max=2000.0,
        step=1.0,
        label="Cell diameter",
        zero="not given",
    )
    volume: bool = option(False, "Treat the last three axes as a volume, and fuse its three directions.", advanced=True)
    lines: Literal["auto", "bright", "dark"] = option(
        "auto",
        "Whether membranes or objects are bright or dark, for a model that finds both.",
        advanced=True,
    )
    tile: int = option(
        0,
        "Side of a tile, in pixels. It never changes the result.",
        min=0,
        max=MAX_TILE,
        advanced=True,
        zero="automatic",
    )


@dataclass(frozen=True, kw_only=True)
class NmsSettings(Settings):
    """How a soft edge map is reduced to thin lines."""

    sigma: float = option(1.0, "Smoothing before suppression, in pixels.", min=0.0, max=16.0, step=0.1)
    junctions: bool = option(False, "Close the small gaps where edges meet, as suits cell walls and grains.")
