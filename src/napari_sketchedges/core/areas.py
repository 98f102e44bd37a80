"""The part of an image that a user names with slices."""

from .arrays import Window
from .errors import SketchEdgesError
from .tiling import whole


def checked_area(area: object, shape: tuple[int, ...]) -> Window:
    """Turn slices of the last axes, or of them all, into a window with explicit bounds."""
    if isinstance(area, tuple) and 0 < len(area) <= len(shape) and all(isinstance(span, slice) for span in area):
        spans = [range(size)[span] for span, size in zip(whole(shape[: -len(area)]) + area, shape, strict=True)]
        if all(span and span.step == 1 for span in spans):
            return tuple(slice(span.start, span.stop) for span in spans)
    raise SketchEdgesError(
        f"An area is a box in its image, of shape {tuple(shape)}, but this one is {area!r}. "
        "Write it as np.s_[top:bottom, left:right], with any axes of a stack first, and no channel axis."
    )
