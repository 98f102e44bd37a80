"""The places in an example that trees may learn from."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Mask
from ...core.image.filters import blur, widen
from ...core.image.gradients import gradient_magnitude
from ...core.image.quantising import to_bytes
from ...core.settings.recipe import Recipe
from ..examples import Example
from .features import FeaturePlanes, feature_planes
from .vocabulary import cut_patches

_BACKGROUND_MARGIN = 2
"""Background lies further than this from anyone's boundary, in pixels."""
_MIN_SAMPLING_WEIGHT = 0.003
"""Added to the gradient by which background is drawn, so that flat areas are drawn too."""
_UNIFORM_QUOTAS = 3
"""The uniform draw is this many times as large as the others, since few of its places are on a boundary."""


@dataclass(frozen=True, eq=False)
class Samples:
    """One example's features, and its known places as (rows, columns)."""

    features: FeaturePlanes
    boundaries: Mask
    agreement: ByteImage
    """The share of people who drew each pixel, of 255."""
    positives: Array
    """(people, rows, columns): where a person's boundary passes through the patch's centre."""
    background: Array
    uniform_draw: Array
    """Drawn from all that is known, boundary or not. The leaves' patches are means over these."""

    def true_patches(self, chosen: Array | slice = slice(None)) -> Mask:
        return cut_patches(self.boundaries, *self.positives[:, chosen])


def collect_samples(example: Example, recipe: Recipe, quota: int, rng: np.random.Generator) -> Samples:
    """Draw at most about `quota` places of each kind."""
    image = example.image
    shrink, reach = recipe.channels.shrink, recipe.forest.off_centre
    usable = np.zeros_like(example.known)
    usable[::shrink, ::shrink] = example.known[::shrink, ::shrink]
    # A coarse grid must not miss a line that runs between its places.
    positives = widen(example.boundaries, max(reach, shrink - 1)) & usable
    clear = usable & ~widen(example.boundaries.max(axis=0), max(reach, _BACKGROUND_MARGIN))

    def draw(mask: Mask, count: int, weights: FloatImage | None = None) -> Array:
        found = np.flatnonzero(mask)
        if len(found) > count and weights is not None:
            # The smallest exponentials over weights are a weighted draw without replacement.
            found = np.sort(found[np.argpartition(rng.exponential(size=len(found)) / weights[mask], count)[:count]])
        elif len(found) > count:
            found = np.sort(rng.choice(found, count, replace=False, shuffle=False))
        return np.array(np.unravel_index(found, mask.shape), np.int32).reshape(mask.ndim, -1)

    return Samples(
        feature_planes(image, example.is_colour, recipe),
        example.boundaries,
        to_bytes(example.boundaries.mean(axis=0, dtype=np.float32)),
        draw(positives, quota),
        # Flat background is easy, so the trees are shown more of the textured kind.
        draw(clear, quota, gradient_magnitude(blur(image, 1.5)) + _MIN_SAMPLING_WEIGHT),
        draw(usable, _UNIFORM_QUOTAS * quota),
    )
