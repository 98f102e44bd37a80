"""What the unpainted image adds to sparse annotation, by the map of the model that was judged best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array, Mask
from ...core.image.filters import widen
from ...core.threads import in_threads
from ..detection.blending import crests_of
from ..examples import Example
from .recipes import boundary_pixels

_DRAWN_SHARE = 0.05
"""Of the pixels that are plainly background. That is about twice what a few minutes' strokes cover."""
_TYPICAL, _WEAK = 60, 15
"""Percentiles of the map along the strokes."""
_FAINT, _STRONG = 0.3, 0.5
"""Shares of the typical value. Background is fainter than the first, and than the weak strokes too."""
_SURE = 0.7
_ACCEPTED_LENGTH, _PIECE, _BESIDE = 3, 16, 5
"""This many times the painted length is taken from the base, in pieces that reach so far along and to either side."""


def with_unpainted(examples: Sequence[Example], are_corrections: bool, seed: int) -> list[Example]:
    """Learn background from all over the image, and not from the lines that branch off through a stroke's flanks.

    A few strokes of background miss most of an image's textures, and trees would draw lines on those. Corrections
    show only the odd cases, so they are joined by some of the lines that the person saw and left alone.
    """
    mapped = [(one, one.base) for one in examples if one.base is not None]
    on = [widen(base, 1)[one.boundaries[0] & one.known] for one, base in mapped]
    if not sum(map(len, on)):
        return list(examples)
    typical, weak = (_SURE, _SURE) if are_corrections else np.percentile(np.concatenate(on), [_TYPICAL, _WEAK])
    pieces = _ACCEPTED_LENGTH * boundary_pixels(examples) // (2 * _PIECE * len(mapped)) + 1

    def taught(example: Example) -> Example:
        if (base := example.base) is None:
            return example
        rng, lines, known = np.random.default_rng(seed), example.boundaries[0], example.known
        if are_corrections:
            accepted, beside = _accepted(base, widen(known, _BESIDE), pieces, rng)
            lines, known = lines | accepted, known | beside
        is_strong = base > _STRONG * typical
        is_branch = is_strong & ~widen(lines, 2) & widen(is_strong & ~widen(lines, 3), 1)
        if example.sides is not None:
            is_branch &= example.sides == 0
        is_plain = ~widen(base >= min(_FAINT * typical, weak), 2) & ~widen(lines, 6)
        is_drawn = rng.random(lines.shape, np.float32) < _DRAWN_SHARE
        return replace(example, boundaries=example.boundaries | lines, known=known & ~is_branch | is_plain & is_drawn)

    return list(in_threads(taught, examples))


def _accepted(base: Array, is_painted: Mask, pieces: int, rng: np.random.Generator) -> tuple[Mask, Mask]:
    """The lines that the base is sure of, and where some random pieces of them are taken as known."""
    lines, centres = crests_of(base, junctions=True) & (base > _SURE) & ~is_painted, np.zeros(base.shape, bool)
    centres.flat[rng.permutation(np.flatnonzero(lines))[:pieces]] = True
    return lines, widen(centres, _PIECE) & widen(lines, _BESIDE) & ~is_painted
