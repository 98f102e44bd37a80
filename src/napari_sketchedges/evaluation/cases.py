"""Lining up edge maps, truths and masks, plane by plane."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..annotations import Annotation, Truth
from ..core.arrays import FloatImage, ImageLike
from ..core.errors import SketchEdgesError
from ..core.image.edge_maps import as_edge_map
from ..core.image.planes import as_array
from ..core.tiling import whole


@dataclass(frozen=True)
class Case:
    """One plane to score. Its truth is read only when its turn comes."""

    strength: FloatImage
    annotation: Annotation
    mask: ImageLike | None
    plane: tuple[int, ...]

    def read(self) -> tuple[FloatImage, Truth]:
        """Return the edge map and its truth, both blank outside the scored area."""
        window = (*(slice(index, index + 1) for index in self.plane), *whole(self.strength.shape))
        truth = self.annotation.truth(window)
        scored = truth.known if self.mask is None else truth.known & (np.asarray(self.mask[self.plane]) != 0)
        return self.strength * scored, Truth(truth.boundaries & scored, scored)


def list_cases(thin_maps: Any, truths: Any, masks: Any) -> list[Case]:
    """Take lists with an item for each image, or one of each."""
    if hasattr(thin_maps, "shape") and not (len(thin_maps.shape) > 2 and _has_item_per_plane(truths, thin_maps)):
        thin_maps, truths, masks = [thin_maps], [truths], [masks]
    if not isinstance(thin_maps, Iterable) or not isinstance(truths, Iterable | Truth):
        raise SketchEdgesError(
            "Scoring takes a list of edge maps and a list of truths, "
            f"not {type(thin_maps).__name__} and {type(truths).__name__}."
        )
    thin_maps, truths = list(thin_maps), [truths] if isinstance(truths, Truth) else list(truths)
    if not thin_maps:
        raise SketchEdgesError("Scoring needs at least one edge map, but there are none.")
    return [case for items in lined_up(thin_maps, truths, masks, "edge map") for case in _planes(*items)]


def lined_up(results: Any, truths: Any, masks: Any, noun: str) -> list[tuple[Any, Any, Any]]:
    """Each result with its truth, and its mask or None. `noun` is what an error calls a result."""
    masks = [None] * len(results) if masks is None else list(masks)
    for name, items in (("truth", truths), ("mask", masks)):
        if len(items) != len(results):
            nouns = f"{noun.split()[-1]}s"
            raise SketchEdgesError(
                f"Each {noun} needs one {name}, but there are {len(results)} {nouns} and {len(items)} {name}s. "
                f"Give a list with one item for each {noun}."
            )
    return list(zip(results, truths, masks, strict=True))


def _has_item_per_plane(truths: Any, stack: ImageLike) -> bool:
    """Whether `truths` has an item for each plane of the stack, rather than a whole stack for each person."""
    return isinstance(truths, list | tuple) and not all(getattr(item, "shape", ()) == stack.shape for item in truths)


def _planes(thin: ImageLike, truth: Any, mask: ImageLike | None) -> list[Case]:
    strength = as_edge_map(thin)
    if getattr(truth, "shape", ())[1:] == strength.shape:
        truth = list(truth)  # People along the first axis.
    annotation = Annotation.of(truth, "outlines", strength.shape, complete=True)
    if mask is not None and (mask := as_array(mask, "A mask")).shape != strength.shape:
        raise SketchEdgesError(f"A mask must have its edge map's shape, {strength.shape}, but it has {mask.shape}.")
    return [Case(strength[plane], annotation, mask, plane) for plane in np.ndindex(strength.shape[:-2])]
