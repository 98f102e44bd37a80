"""Turning training images so that their lines are bright, for a model with `either_polarity`."""

from dataclasses import replace

from ...core.image.filters import blur
from ..examples import Example

_SURROUND_SIGMA = 4.0


def with_bright_lines(example: Example) -> Example:
    relief = example.pixels - blur(example.pixels, 1.5 * _SURROUND_SIGMA)
    is_dark = relief[:, example.boundaries.any(axis=0)].sum() < 0
    return replace(example, pixels=1 - example.pixels) if is_dark else example
