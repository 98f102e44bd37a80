"""Options of contour grouping."""

from dataclasses import dataclass

from ..errors import SketchEdgesError
from .options import Settings, option

CONTOUR_SUFFIXES = (".geojson", ".zip", ".svg", ".csv")
MAX_OPEN_COST_PER_BENDING = 10
GAP, TOLERANCE = 15.0, 2.0
"""In pixels, at a scale of 1."""


@dataclass(frozen=True, kw_only=True)
class GroupSettings(Settings):
    """How thin edges are joined into contours. Distances are in pixels."""

    threshold: float = option(
        0.1, "Weakest edge that is used. A gap counts as an edge this weak.", min=0.01, max=0.9, step=0.01
    )
    gap: float = option(
        0.0,
        f"Widest gap that is bridged, in pixels. Automatic is {GAP:g} times the scale.",
        min=2.0,
        max=40.0,
        step=1.0,
        zero="automatic",
    )
    bending: float = option(
        5.0,
        "Cost of a turn, per radian squared. More gives smoother contours.",
        min=1.0,
        max=50.0,
        step=0.5,
        advanced=True,
    )
    open_cost: float = option(
        35.0,
        "Cost of having loose ends. More gives fewer and longer contours, and closes wider gaps.",
        min=1.0,
        max=100.0,
        step=1.0,
        advanced=True,
    )
    stop: float = option(
        0.85,
        "Highest cost of a contour, as a share of the cost of a gap. More keeps weaker and shorter contours.",
        min=0.05,
        max=0.9,
        step=0.05,
        advanced=True,
    )
    tolerance: float = option(
        0.0,
        f"How far an edge may stray from a straight segment, in pixels. Automatic is {TOLERANCE:g} times the scale.",
        min=1.0,
        max=5.0,
        step=0.5,
        advanced=True,
        zero="automatic",
    )

    def gap_pixels(self, scale: float = 1.0) -> float:
        """`gap` if it is given, and otherwise what suits the scale."""
        return self.gap or GAP * scale

    def tolerance_pixels(self, scale: float = 1.0) -> float:
        """`tolerance` if it is given, and otherwise what suits the scale. Under a pixel it would follow the grid."""
        return self.tolerance or max(TOLERANCE * scale, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        # Otherwise a U-turn is cheaper than a loose end, and nearly every solution doubles back.
        if self.open_cost > MAX_OPEN_COST_PER_BENDING * self.bending:
            raise SketchEdgesError(
                f"open_cost must be at most {MAX_OPEN_COST_PER_BENDING} times bending, but they are "
                f"{self.open_cost:g} and {self.bending:g}. Lower open_cost, or raise bending."
            )


@dataclass(frozen=True, kw_only=True)
class ContourFilter(Settings):
    """Which contours are kept."""

    strongest: int = option(0, "Keep only this many of the strongest in each plane. 0 keeps all.", min=0, max=1_000_000)
    min_length: float = option(0.0, "Least length, in the image's units.", min=0.0, max=1e9, step=1.0)
    closed_only: bool = option(False, "Keep only closed contours.")
