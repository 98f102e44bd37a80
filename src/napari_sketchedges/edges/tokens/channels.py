"""The channels of Sketch Tokens (Lim, Zitnick and Dollár, CVPR 2013), for any number of image channels.

In order: the image's own channels (LUV for colour); the gradient magnitude and four absolute oriented gradients at
σ = 0, and again at σ = 1.5; the magnitude at σ = 5; then, if asked for, the ridge channels.

The constant gains only bring each channel to about 0..1, to be stored as a byte. Saved trees depend on them.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from math import ceil

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.image.filters import blur, blur_radius
from ...core.image.gradients import gradient_magnitude, gradient_tensor, gradients
from ...core.image.pyramids import halve
from ...core.image.quantising import signed_root
from ...core.settings.recipe import ChannelSettings
from ...core.threads import kernel, together

MIDDLE_SIGMA, COARSE_SIGMA, FINAL_SIGMA = 1.5, 5.0, 1.0
RIDGE_SIGMAS = (1.5, 3.0)
NORMALISING_SIGMA, NORMALISING_FLOOR = 3.5, 0.02
"""Gradients are divided by their mean over this σ, plus a floor that keeps noise on flat areas faint."""
_GRADIENT_CHANNELS = 11
"""Five at each of the two finer scales, and one at the coarse scale."""
# Weights on the gradient tensor that give the squared magnitude, and the squared gradient at 0, 45, 90 and 135 degrees.
_PROJECTIONS = np.array([[1, 0, 1], [0, 0, 1], [0.5, 1, 0.5], [1, 0, 0], [0.5, -1, 0.5]], np.float32)


def channel_count(image_channels: int, settings: ChannelSettings) -> int:
    ridges = image_channels * (2 * len(RIDGE_SIGMAS) + (image_channels > 1)) if settings.ridges else 0
    return image_channels + _GRADIENT_CHANNELS + ridges


def coarse_gradient_channel(image_channels: int) -> int:
    return image_channels + _GRADIENT_CHANNELS - 1


def source_of(channels: Array, image_channels: int) -> Array:
    """Which image channel each channel comes from, or −1 for the gradients of them all."""
    past_gradients = channels - image_channels - _GRADIENT_CHANNELS
    return np.select([channels < image_channels, past_gradients >= 0], [channels, past_gradients % image_channels], -1)


def channel_reach(settings: ChannelSettings) -> int:
    """How far from a pixel the image can change its channels."""
    shrink = settings.shrink
    normalised = blur_radius(MIDDLE_SIGMA / shrink) + blur_radius(NORMALISING_SIGMA / shrink)
    return shrink * (max(blur_radius(COARSE_SIGMA / shrink), normalised) + 1 + blur_radius(FINAL_SIGMA))


def compute_channels(image: FloatImage, is_luv: bool, settings: ChannelSettings) -> FloatImage:
    """Return (channels, rows, columns) in about 0..1, `settings.shrink` times coarser than the image."""
    shape = [ceil(side / settings.shrink) for side in image.shape[1:]]
    channels = np.empty((channel_count(len(image), settings), *shape), np.float32)
    for_each_channel(channels.__setitem__, image, is_luv, settings)
    return channels


def for_each_channel(
    use: Callable[[int, FloatImage], None], image: FloatImage, is_luv: bool, settings: ChannelSettings
) -> None:
    """Hand over each channel with its index, on any thread, while it is still in the cache.

    Gradients are square-rooted, so that faint ones survive being stored as bytes.
    """
    shrink, count = settings.shrink, len(image)
    small = halve(image) if shrink == 2 else image

    def own() -> FloatImage:
        return np.concatenate([small[:1], 0.5 + 0.5 * small[1:]]) if is_luv else small

    def fine() -> FloatImage:
        tensor = gradient_tensor(image)
        return _oriented_gradients(halve(tensor) if shrink == 2 else tensor, settings)

    def middle() -> FloatImage:
        tensor = gradient_tensor(blur(small, MIDDLE_SIGMA / shrink))
        return _oriented_gradients(tensor * np.float32(4 / shrink**2), settings)

    def coarse() -> FloatImage:
        return np.sqrt(gradient_magnitude(blur(small, COARSE_SIGMA / shrink))[np.newaxis] * (8 / shrink))

    def finish(first: int, group: Callable[[], Iterable[FloatImage]]) -> None:
        for index, channel in enumerate(group(), start=first):
            use(index, blur(channel, FINAL_SIGMA))

    groups: dict[int, Callable[[], Iterable[FloatImage]]] = {count: fine, count + len(_PROJECTIONS): middle}
    if settings.ridges:
        groups[count + _GRADIENT_CHANNELS] = lambda: chain(*_ridge_channels(small, shrink))
    groups |= {0: own, coarse_gradient_channel(count): coarse}
    together(*(partial(finish, *group) for group in groups.items()))


def _oriented_gradients(tensor: FloatImage, settings: ChannelSettings) -> FloatImage:
    if settings.normalise:
        divisor = blur(np.sqrt(tensor[0] + tensor[2]), NORMALISING_SIGMA / settings.shrink)
        gain = 1 / (3 * (divisor + NORMALISING_FLOOR))
    else:
        gain = np.full(tensor.shape[1:], 1.5, np.float32)
    result = np.empty((5, *gain.shape), np.float32)
    _project(tensor.reshape(3, -1), gain.ravel(), result.reshape(5, -1))
    return result


def _ridge_channels(image: FloatImage, shrink: int) -> list[FloatImage]:
    result = []
    for sigma in RIDGE_SIGMAS:
        down, along = gradients(blur(image, sigma / shrink))
        curvatures = np.empty((2, *image.shape), np.float32)
        (down_down, mixed), along_along = gradients(down), gradients(along)[1]
        _eigenvalues(
            down_down.ravel(),
            mixed.ravel(),
            along_along.ravel(),
            np.float32(3 * (sigma / shrink) ** 2),
            curvatures.reshape(2, -1),
        )
        result += list(signed_root(curvatures))
        if sigma == RIDGE_SIGMAS[0] and len(image) > 1:
            # Each channel's own gradient, which the noise of the others cannot drown.
            result.append(np.sqrt(np.sqrt(down**2 + along**2) * (4 / shrink)))
    return result


@kernel
def _project(tensor: FloatImage, gain: FloatImage, result: FloatImage) -> None:
    for channel in range(len(_PROJECTIONS)):
        down, mixed, along = _PROJECTIONS[channel, 0], _PROJECTIONS[channel, 1], _PROJECTIONS[channel, 2]
        for i in range(len(gain)):
            energy = down * tensor[0, i] + mixed * tensor[1, i] + along * tensor[2, i]
            result[channel, i] = np.sqrt(gain[i] * np.sqrt(max(energy, np.float32(0))))


@kernel
def _eigenvalues(down: FloatImage, mixed: FloatImage, along: FloatImage, gain: np.float32, result: FloatImage) -> None:
    for i in range(len(down)):
        mean, skew = (down[i] + along[i]) * np.float32(0.5), (down[i] - along[i]) * np.float32(0.5)
        spread = np.sqrt(skew * skew + mixed[i] * mixed[i])
        result[0, i], result[1, i] = gain * (mean + spread), gain * (mean - spread)
