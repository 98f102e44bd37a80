"""Options of closing boundaries into regions."""

from dataclasses import dataclass

from .options import Settings, option


@dataclass(frozen=True, kw_only=True)
class RegionSettings(Settings):
    """Where the hierarchy of regions is cut."""

    merge: float = option(
        0.4,
        "From fine to coarse: neighbours merge where the wall between them is weaker.",
        min=0.0,
        max=1.0,
        step=0.01,
    )
    min_size: int = option(
        25, "Least size of a region, in pixels. Smaller ones join a neighbour.", min=0, max=100_000_000
    )
