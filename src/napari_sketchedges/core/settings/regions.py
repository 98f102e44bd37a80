"""Options of closing boundaries into regions."""

from dataclasses import dataclass

from .options import Settings, option

MIN_SIZE = 25
"""In pixels, at a scale of 1."""


@dataclass(frozen=True, kw_only=True)
class RegionSettings(Settings):
    """Where the hierarchy of regions is cut, and which regions are kept."""

    merge: float = option(
        0.4,
        "From fine to coarse: neighbours merge where the wall between them is weaker.",
        min=0.0,
        max=1.0,
        step=0.01,
    )
    min_size: int = option(
        -1,
        f"Least size of a region, in pixels. Smaller ones join a neighbour. Automatic is {MIN_SIZE} times the scale², "
        "or the scale³ in a volume.",
        min=0,
        max=100_000_000,
        zero="automatic",
    )
    max_size: int = option(
        0,
        "Largest size of a region, in pixels. Larger ones become background.",
        min=1,
        max=2_000_000_000,
        zero="no limit",
    )
    drop_border: bool = option(
        False,
        "Regions that touch the border, or the mask, become background, since only a part of each is seen.",
        label="Drop at the border",
    )
    keep_background: bool = option(
        False,
        "The empty space round cells is a region too. It has no effect on a model of separate objects.",
        advanced=True,
    )

    def least_pixels(self, scale: float = 1.0, axes: int = 2) -> int:
        """`min_size` if it is given, and otherwise what suits the scale."""
        return self.min_size if self.min_size >= 0 else round(MIN_SIZE * scale**axes)
