"""What a format's reader is asked, and what it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...core.arrays import ImageLike
from ..geometry import Geometry

MARKED_IN_IMAGEJ = 255
"""ImageJ may show this value of a mask in black, through an inverting palette."""


@dataclass(frozen=True)
class Request:
    lazy_above: int
    """An image of more bytes than this stays on disk, where the format allows."""
    indices: bool = False
    """The values are an annotation: a palette image gives its indices, not their colours."""


@dataclass(frozen=True)
class StoredImage:
    """An image as its file describes it, before the user's options apply."""

    levels: Sequence[ImageLike]
    """The full image, then any coarser levels."""
    geometry: Geometry
    is_labels: bool | None = None
    """None where the file does not say."""
    data_bar: int | None = None
    axes_advice: str = ""
    """What to tell a user who has not named the axes, where the file's own word on them is in doubt."""
    lossy_codec: str = ""
    """What a message calls the file, if it holds bytes that compression has changed."""


def known_axes(names: Iterable[str]) -> str:
    """Our letters for a maker's axes. Several channels of a colour camera are a stack of colour pictures."""
    axes = "".join(name if name in tuple("TZCYXS") else "Q" for name in names)
    return axes.replace("C", "Q") if "S" in axes else axes
