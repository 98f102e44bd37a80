"""What both generators ask of their arguments."""

from collections.abc import Collection

from ..core.errors import SketchEdgesError

SIDES = range(16, 2049)


def check_arguments(shape: tuple[int, int], style: str | None, styles: Collection[str]) -> None:
    if len(shape) != 2 or any(side not in SIDES for side in shape):
        raise SketchEdgesError(f"shape must be rows and columns, each from {SIDES[0]} to {SIDES[-1]}, not {shape}.")
    if style is not None and style not in styles:
        raise SketchEdgesError(f"style must be one of {', '.join(styles)}, not {style!r}.")
