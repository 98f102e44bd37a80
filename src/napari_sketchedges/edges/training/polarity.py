"""Turning training images so that their lines, or their objects, are bright, for a model with `either_polarity`."""

from dataclasses import replace

from ...core.image.filters import blur
from ..examples import Example

_SURROUND_SIGMA = 6.0
"""A line is compared with the mean over this σ, which reaches past the walls that the models learn."""


def with_bright_objects(example: Example) -> Example:
    """Invert an example whose objects are darker than the background beside them."""
    contrast = example.pixels - blur(example.pixels, _SURROUND_SIGMA)
    is_dark = example.sides is not None and contrast[:, example.sides > 0].sum() < 0
    return replace(example, pixels=1 - example.pixels) if is_dark else example


def with_bright_lines(example: Example) -> Example:
    """Invert an example whose boundaries are darker than their surroundings."""
    contrast = example.pixels - blur(example.pixels, _SURROUND_SIGMA)
    is_dark = contrast[:, example.boundaries.any(axis=0)].sum() < 0
    return replace(example, pixels=1 - example.pixels) if is_dark else example
