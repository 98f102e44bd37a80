"""Which of an image's channels a model reads, and whether it can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import ImageLike
from ...core.errors import SketchEdgesError
from ...core.image.planes import Planes, as_planes
from ..model import Model
from ..tokens.features import channel_of
from ..trees import LEAF

_HUE_CHANNELS, _GREY_BYTE = (1, 2), 128
"""Of the forest's channels, u* and v*; and what they hold for any grey, give or take one for rounding."""


def choose_channels(image: ImageLike, model: Model, channel_axis: int | None, channels: Sequence[int] | None) -> Planes:
    """Take the `channels` that are given, or else those that the model was trained on."""
    planes, stored = as_planes(image, channel_axis, channels), model.input.channels
    is_rgb_shaped = planes.channel_axis == planes.data.ndim - 1 and planes.data.shape[-1] == 3
    if is_rgb_shaped and planes.data is image and model.input.count == 1 and channels is None and stored is None:
        # scikit-image's users write channel_axis=-1 for RGB, and a grey model can read three channels in no other way.
        return replace(planes, is_colour=True)
    if channels is not None or stored is None or planes.channel_axis is None:
        return planes
    # An image with just as many channels as the model reads is taken to hold the chosen ones, in order.
    is_chosen = len(planes.channels) == len(stored) and max(stored) >= len(stored)
    if is_chosen or planes.chosen_channels:
        return planes
    return planes.choose(stored)


def _reads_hue(model: Model) -> bool:
    """Whether any tree of a colour model tells hues apart. None does if it learnt from grey that was saved as RGB."""
    trees = model.forest.trees
    splits = trees.feature != LEAF
    thresholds = trees.threshold[splits][np.isin(channel_of(trees.feature[splits], 3, model.recipe), _HUE_CHANNELS)]
    # A split reads one byte, or the difference of two.
    return bool((np.minimum(np.abs(thresholds - _GREY_BYTE), np.abs(thresholds)) > 1).any())


def check_channels(planes: Planes, model: Model) -> None:
    """Refuse an image that the model cannot read."""
    count, expected = len(planes.channels), model.input
    takes_grey = expected.colour and (model.recipe.also_grey or (count == 1 and not _reads_hue(model)))
    if count == expected.count or (count == 1 and takes_grey) or (expected.count == 1 and planes.is_colour):
        return
    trained = "grey or 3 colour channels" if takes_grey else f"{expected.count} channel{'s' * (expected.count > 1)}"
    raise SketchEdgesError(
        f"This model was trained on {trained}, but the image has {count}. "
        "Check the channel axis, choose other channels, or retrain."
    )
