"""Images with their annotations, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.arrays import ImageLike
from ...core.errors import SketchEdgesError
from ...core.image.planes import Planes, as_planes
from ..geometry import Geometry
from ..images import ImageFile


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a model is trained from.

    Attributes
    ----------
    names, images, annotations : list
        One item for each pair. An annotation is an array, or a list of several people's.
    kind, channel_axis, channels, complete
        As for `train`. `channel_axis` is None where the images differ in it; `planes` is right in every case.
    geometries : list of Geometry, optional
        Each image's axes and pixel sizes. They overrule `channel_axis`.
    notes : list of dict, optional
        Any JSON to keep with each pair, such as its layer's transform.
    """

    names: Sequence[str]
    images: Sequence[ImageLike]
    annotations: Sequence[Any]
    kind: str = "strokes"
    channel_axis: int | None = None
    channels: Sequence[int] | None = None
    complete: bool = False
    geometries: Sequence[Geometry] | None = None
    notes: Sequence[dict[str, Any]] | None = None

    def __post_init__(self) -> None:
        for part in ("images", "annotations", "geometries", "notes"):
            if (items := getattr(self, part)) is not None and len(items) != len(self.names):
                raise SketchEdgesError(
                    f"A data set has one of each for every name, but there are {len(self.names)} names and "
                    f"{len(items)} {part}."
                )

    def planes(self) -> list[Planes]:
        """The images with their axes named and their channels chosen, ready for `train`."""
        if self.geometries is None:
            return [as_planes(image, self.channel_axis, self.channels) for image in self.images]
        return [
            image if isinstance(image, Planes) else ImageFile([image], geometry).planes(self.channels)
            for image, geometry in zip(self.images, self.geometries, strict=True)
        ]
