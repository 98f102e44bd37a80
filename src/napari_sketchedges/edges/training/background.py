"""What the unpainted image adds to sparse annotation, by the map of the model that was judged best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage as ndi

from ...core.threads import in_threads
from ..examples import Example

_DRAWN_SHARE = 0.02
"""Of the pixels that are plainly background. That is about as many as a few minutes' strokes cover."""
_TYPICAL, _WEAK = 60, 15
"""Percentiles of the map along the strokes."""
_FAINT, _STRONG = 0.3, 0.5
"""Shares of the typical value. Background is fainter than the first, and than the weak strokes too."""


def with_unpainted_background(examples: Sequence[Example], seed: int) -> list[Example]:
    """Learn background from all over the image, and not from the lines that branch off through a stroke's flanks.

    A few strokes of background miss most of an image's textures, and trees would draw lines on those.
    """
    on = [_widened(one.base, 1)[one.boundaries[0] & one.known] for one in examples if one.base is not None]
    if not sum(map(len, on)):
        return list(examples)
    typical, weak = np.percentile(np.concatenate(on), [_TYPICAL, _WEAK])

    def taught(example: Example) -> Example:
        if example.base is None:
            return example
        lines, is_strong = example.boundaries[0], example.base > _STRONG * typical
        is_branch = is_strong & ~_widened(lines, 2) & _widened(is_strong & ~_widened(lines, 3), 1)
        if example.sides is not None:
            is_branch &= example.sides == 0
        is_plain = ~_widened(example.base >= min(_FAINT * typical, weak), 2) & ~_widened(lines, 6)
        is_drawn = np.random.default_rng(seed).random(lines.shape, np.float32) < _DRAWN_SHARE
        return replace(example, known=example.known & ~is_branch | is_plain & is_drawn)

    return list(in_threads(taught, examples))


def _widened(values: np.ndarray, reach: int) -> np.ndarray:
    return ndi.maximum_filter(values, 2 * reach + 1)
