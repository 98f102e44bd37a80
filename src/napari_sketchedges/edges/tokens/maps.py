"""From an image to the forest's boundary maps: one at each scale, and their fusion."""

from functools import partial

import numpy as np

from ...core.arrays import FloatImage, Window
from ...core.image.filters import blur, blur_radius
from ...core.image.gradients import gradient_magnitude
from ...core.image.pyramids import double, pyramid
from ...core.memory import recall
from ...core.settings.recipe import Recipe
from ...core.threads import together
from ...core.tiling import halved, whole, with_halo, within
from .channels import coarse_gradient_channel
from .features import feature_planes, feature_reach
from .forest import Forest

ALIGNMENT = 32
"""Blocks start on a multiple of this, the period of the coarsest grid of any stage."""
_SHARPEN_SIGMAS = 0.8, 2.5
"""Sharpening multiplies the map by the gradient at the first σ, over that gradient's mean within the second."""
_SHARPEN_FLOOR = 0.004
"""Added to the gradient, so that the ratio is 1 on flat areas. It is about one grey level of 255."""


def scale_maps(
    forest: Forest, image: FloatImage, is_luv: bool, recipe: Recipe, area: Window | None = None
) -> list[FloatImage]:
    """Run the forest on the image and on each halving of it. Return the maps of an aligned `area`, or of all of it.

    Each scale reads no further round the area than it needs to, and the finest needs least.
    """
    wanted = area or whole(image.shape[1:])

    def predict(level: int, pixels: FloatImage) -> FloatImage:
        part = halved(wanted, level)
        around = with_halo(part, _scale_reach(recipe), pixels.shape[1:], ALIGNMENT >> level)
        boundary = _predict(forest, np.ascontiguousarray(pixels[:, *around]), is_luv, recipe)
        return np.ascontiguousarray(boundary[within(part, around)])

    def compute() -> list[FloatImage]:
        return together(*(partial(predict, *level) for level in enumerate(pyramid(image, recipe.forest.octaves))))

    return recall(compute, forest, image, is_luv, recipe, *((span.start, span.stop) for span in wanted))


def fuse_maps(maps: list[FloatImage], image: FloatImage, recipe: Recipe) -> FloatImage:
    """Blend the scales, sharpen and smooth: the map whose crests are the forest's edges."""
    share = recipe.forest.coarse_share
    fused = maps[-1] if share else maps[0]
    for finer in maps[-2::-1] if share else ():
        fused = (1 - share) * finer + share * double(fused, finer.shape)
    if sharpen := recipe.forest.sharpen:
        slope = gradient_magnitude(blur(image, _SHARPEN_SIGMAS[0])) + _SHARPEN_FLOOR
        fused = fused * (1 - sharpen + sharpen * slope / blur(slope, _SHARPEN_SIGMAS[1]))
    return blur(fused, recipe.forest.blur)


def map_reach(recipe: Recipe) -> int:
    """How far from a pixel the image can change the fused map."""
    return 2 ** (recipe.forest.octaves - 1) * _scale_reach(recipe) + fusing_reach(recipe)


def fusing_reach(recipe: Recipe) -> int:
    """How far from a pixel the image, or the map at any scale, can change the fused map."""
    settings = recipe.forest
    sharpening = sum(map(blur_radius, _SHARPEN_SIGMAS)) + 1 if settings.sharpen else 0
    return max(2**settings.octaves, sharpening) + blur_radius(settings.blur)


def _scale_reach(recipe: Recipe) -> int:
    """How far from a pixel the image can change the map of one scale, in the pixels of that scale."""
    return feature_reach(recipe) + recipe.forest.output // 2


def _predict(forest: Forest, image: FloatImage, is_luv: bool, recipe: Recipe) -> FloatImage:
    features = feature_planes(image, is_luv, recipe)
    boundary = forest.predict(features)
    # No leaf is entirely sure of background, yet where the image is perfectly flat there is nothing to find.
    is_flat = features.channel(coarse_gradient_channel(len(image))) == 0
    if is_flat.any():
        shrink = recipe.channels.shrink
        rows, columns = boundary.shape
        boundary[np.repeat(np.repeat(is_flat, shrink, 0), shrink, 1)[:rows, :columns]] = 0
    return boundary
