"""Keeping what was learnt from a few photographs to the pictures that look like them.

Micrographs of one specimen are alike, so one of them speaks for the rest. Photographs are not: trees that have seen one
do well on the rest of it, and badly on the next. Held-out strokes cannot show that, since they lie on the same picture.
"""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array
from ..core.image.intensity import ScaledImage
from ..core.image.looks import describe_looks
from ..core.memory import recall
from .model import Model
from .sizes import learnt_from_bsds
from .suggestion import suggestion_for

_ENOUGH_PHOTOGRAPHS = 16
"""With this many, whole images are held out, and the evidence can be trusted."""
_ALIKE = 2.5
"""Views of one scene differ in their looks by less than this, and 98% of pairs of photographs by more."""


def familiar_looks(base: Model, images: Sequence[ScaledImage]) -> list[list[float]] | None:
    """`Base.familiar` for a model that learns from these images."""
    if len(images) >= _ENOUGH_PHOTOGRAPHS or not learnt_from_bsds(base.layers[-1]):
        return None
    if any(suggested_for(image) != "accurate" for image in images):
        return None
    return [looks.round(2).tolist() for looks in map(_looks, images) if looks is not None] or None


def model_for(image: ScaledImage, model: Model) -> tuple[ScaledImage, Model]:
    """The model itself or, where an image is unlike all those that it is kept to, its base with what that reads."""
    if model.base is None or model.base.familiar is None or (looks := _looks(image)) is None:
        return image, model
    if any(len(own) == len(looks) and np.linalg.norm(looks - own) < _ALIKE for own in model.base.familiar):
        return image, model
    return model_for(model.base.reads(image), model.base.model)


def suggested_for(image: ScaledImage) -> str:
    """The name of the bundled model that suits an image."""
    return suggestion_for(_looks(image)).model


def _looks(image: ScaledImage) -> Array | None:
    return recall(lambda: describe_looks(image), image.key)
