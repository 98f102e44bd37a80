"""The options of scoring."""

from dataclasses import dataclass

from .options import Settings, option


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    """How results are scored against the truth. The defaults for edges are those of the Berkeley benchmark."""

    tolerance_px: float = option(
        0.0,
        "How far an edge may lie from the truth, in pixels. 0 takes a share of the image's diagonal instead.",
        min=0.0,
        max=50.0,
        step=0.5,
    )
    tolerance: float = option(
        0.0075,
        "How far an edge may lie from the truth, as a share of the image's diagonal.",
        min=0.0,
        max=0.1,
        step=0.0025,
        advanced=True,
    )
    thresholds: int = option(99, "The number of evenly spaced thresholds on the curve.", min=1, max=999, advanced=True)
    iou: float = option(
        0.5,
        "An object matches a true one if their intersection over their union is above this.",
        min=0.5,
        max=0.95,
        step=0.05,
        label="Overlap (IoU)",
    )

    def radius(self, shape: tuple[int, ...]) -> float:
        """The tolerance in pixels, for an image of this shape."""
        return self.tolerance_px or self.tolerance * (shape[-2] ** 2 + shape[-1] ** 2) ** 0.5
